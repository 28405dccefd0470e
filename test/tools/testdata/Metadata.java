import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.StringJoiner;

/** Prints the answers to the metadata calls that BI tools and IDEs make. */
public class Metadata {
  public static void main(String[] args) throws SQLException {
    try (Connection connection = DriverManager.getConnection(args[0])) {
      DatabaseMetaData meta = connection.getMetaData();
      System.out.println(meta.getUserName() + " in " + connection.getCatalog() + "." + connection.getSchema());
      System.out.println("limits " + meta.getMaxColumnNameLength() + " " + meta.getMaxColumnsInIndex());
      System.out.println("keywords " + meta.getSQLKeywords().contains("ilike"));
      System.out.println("isolation " + meta.getDefaultTransactionIsolation());
      print("catalogs", meta.getCatalogs(), "TABLE_CAT");
      print("schemas", meta.getSchemas(), "TABLE_SCHEM");
      print("tables", meta.getTables(null, "public", "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
      print("columns", meta.getColumns(null, "public", "%", "%"), "TABLE_NAME", "COLUMN_NAME", "TYPE_NAME",
          "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE", "COLUMN_DEF", "IS_AUTOINCREMENT", "REMARKS");
      print("keys", meta.getPrimaryKeys(null, "public", "totals"), "PK_NAME", "COLUMN_NAME", "KEY_SEQ");
      print("row identifier", meta.getBestRowIdentifier(null, "crm", "notes", 0, true), "COLUMN_NAME");
      print("indexes", meta.getIndexInfo(null, "public", "customers", false, true),
          "INDEX_NAME", "NON_UNIQUE", "COLUMN_NAME", "ASC_OR_DESC");
      print("imported keys", meta.getImportedKeys(null, "public", "orders"), "FK_NAME");
      print("exported keys", meta.getExportedKeys(null, "public", "customers"), "FK_NAME");
      print("privileges", meta.getTablePrivileges(null, "public", "totals"), "GRANTEE", "PRIVILEGE");
      print("functions", meta.getFunctions(null, "pg_catalog", "initcap"), "FUNCTION_NAME");
      print("arguments", meta.getFunctionColumns(null, "pg_catalog", "initcap", "%"), "COLUMN_NAME", "TYPE_NAME");
      print("procedures", meta.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
      print("user types", meta.getUDTs(null, "public", "%", null), "TYPE_NAME");
      printTypes(meta.getTypeInfo());
      printOrigins(connection.createStatement().executeQuery("SELECT id, name AS who, 1 AS one FROM customers").getMetaData());
    }
  }

  static void print(String title, ResultSet rows, String... columns) throws SQLException {
    System.out.println(title);
    while (rows.next()) {
      StringJoiner line = new StringJoiner(" | ", "  ", "");
      for (String column : columns) {
        line.add(rows.getString(column));
      }
      System.out.println(line);
    }
  }

  static void printTypes(ResultSet types) throws SQLException {
    while (types.next()) {
      if (types.getString("TYPE_NAME").matches("_?(int8|timestamptz)")) {
        System.out.println("type " + types.getString("TYPE_NAME") + " " + types.getInt("DATA_TYPE"));
      }
    }
  }

  static void printOrigins(ResultSetMetaData result) throws SQLException {
    for (int i = 1; i <= result.getColumnCount(); i++) {
      System.out.printf("%s from '%s' nullable %d generated %b%n",
          result.getColumnLabel(i), result.getTableName(i), result.isNullable(i), result.isAutoIncrement(i));
    }
  }
}
