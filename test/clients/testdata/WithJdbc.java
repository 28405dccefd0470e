import java.io.*;
import java.sql.*;
import java.util.*;
import org.postgresql.PGConnection;

/** Drives the server with pgJDBC. */
public class WithJdbc {
  public static void main(String[] args) throws Exception {
    try (Connection conn = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
      // After five runs the driver turns to named statements and binary values.
      for (int i = 0; i < 7; i++) copySamples(conn);
      recover(conn);
      copyInAndOut(conn);
      describe(conn);
      fetchInParts(conn);
    }
  }

  static void check(Object got, Object want) {
    if (!Objects.equals(got, want)) throw new AssertionError("got " + got + ", want " + want);
  }

  static List<String> column(ResultSet rows, String name) throws SQLException {
    List<String> values = new ArrayList<>();
    while (rows.next()) values.add(rows.getString(name));
    return values;
  }

  static void copySamples(Connection conn) throws SQLException {
    conn.createStatement().execute("DELETE FROM samples WHERE id > 10");
    try (PreparedStatement select = conn.prepareStatement("SELECT * FROM samples WHERE id < ?")) {
      select.setInt(1, 10);
      ResultSet rows = select.executeQuery();
      int count = rows.getMetaData().getColumnCount();
      try (PreparedStatement insert =
          conn.prepareStatement("INSERT INTO samples VALUES (?" + ", ?".repeat(count - 1) + ")")) {
        while (rows.next()) {
          insert.setInt(1, rows.getInt(1) + 10);
          for (int i = 2; i <= count; i++) insert.setObject(i, rows.getObject(i));
          insert.addBatch();
        }
        check(Arrays.toString(insert.executeBatch()), "[1, 1]");
      }
    }
  }

  static void expectError(Statement statement, String sql, String code) {
    try {
      statement.execute(sql);
      check("no error", code);
    } catch (SQLException e) {
      check(e.getSQLState(), code);
    }
  }

  static void recover(Connection conn) throws SQLException {
    Statement statement = conn.createStatement();
    expectError(statement, "SELECT 1 / 0", "22012");
    statement.setQueryTimeout(1);
    expectError(statement, "SELECT pg_sleep(60)", "57014");
    check(conn.isValid(0), true);
  }

  static void copyInAndOut(Connection conn) throws SQLException, IOException {
    var copy = conn.unwrap(PGConnection.class).getCopyAPI();
    check(copy.copyIn("COPY clicks FROM STDIN CSV", new StringReader("\"/a\"\n")), 1L);
    StringWriter out = new StringWriter();
    copy.copyOut("COPY clicks TO STDOUT", out);
    check(out.toString(), "/a\n");
  }

  static void describe(Connection conn) throws SQLException {
    conn.createStatement().execute("CREATE TABLE notes (id serial PRIMARY KEY, body varchar(9))");
    PreparedStatement insert =
        conn.prepareStatement("INSERT INTO notes (body) VALUES ('a')", Statement.RETURN_GENERATED_KEYS);
    insert.executeUpdate();
    check(column(insert.getGeneratedKeys(), "id"), List.of("1"));

    ResultSetMetaData result = conn.createStatement().executeQuery("SELECT * FROM notes").getMetaData();
    check(result.getTableName(1), "notes");
    check(result.isAutoIncrement(1), true);
    check(result.getPrecision(2), 9);
  }

  static void fetchInParts(Connection conn) throws SQLException {
    conn.setAutoCommit(false);
    conn.setReadOnly(true);
    conn.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    Statement statement = conn.createStatement();
    statement.setFetchSize(100);
    ResultSet rows = statement.executeQuery("SELECT n FROM generate_series(1, 250) n");
    check(conn.getTransactionIsolation(), Connection.TRANSACTION_REPEATABLE_READ);
    check(column(rows, "n").size(), 250);
    conn.commit();
  }
}
