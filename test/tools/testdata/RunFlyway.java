import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;

/** Runs "migrate" or "clean", given a JDBC URL and a folder, and prints how it went. */
public class RunFlyway {
  public static void main(String[] args) {
    Flyway flyway = Flyway.configure()
        .dataSource(args[0], null, null)
        .locations("filesystem:" + args[1])
        .cleanDisabled(false)
        .load();
    try {
      if (args[2].equals("clean")) {
        flyway.clean();
      } else {
        flyway.migrate();
      }
      System.out.println("succeeded");
    } catch (FlywayException failure) {
      failure.printStackTrace(System.out);
    }
  }
}
