"""Prints what SQLAlchemy reflects, and moves rows in and out with pandas."""

import sys
import warnings

import pandas as pd
import sqlalchemy as sa


def describe(inspector: sa.Inspector, name: str, schema: str | None = None) -> None:
    print(f"{name}: {inspector.get_table_comment(name, schema)['text']}")
    for column in inspector.get_columns(name, schema):
        facts = {
            key: column.get(key)
            for key in ("nullable", "default", "identity", "comment")
        }
        print(
            f"  {column['name']} {column['type']!r}",
            {k: v for k, v in facts.items() if v},
        )
    print("  key", inspector.get_pk_constraint(name, schema)["constrained_columns"])
    print("  foreign keys", inspector.get_foreign_keys(name, schema))
    for unique in inspector.get_unique_constraints(name, schema):
        print("  unique", unique["name"], unique["column_names"])
    for check in inspector.get_check_constraints(name, schema):
        print("  check", check["name"], check["sqltext"])
    for index in inspector.get_indexes(name, schema):
        print(
            "  index", index["name"], index["column_names"], index.get("column_sorting")
        )


def reflect(engine: sa.Engine) -> None:
    inspector = sa.inspect(engine)
    print(
        "schemas",
        inspector.get_schema_names(),
        "default",
        inspector.default_schema_name,
    )
    print("sequences", inspector.get_sequence_names("crm"))
    views = inspector.get_view_names() + inspector.get_materialized_view_names()
    for name in sorted(inspector.get_table_names()) + views:
        describe(inspector, name)
    describe(inspector, "notes", "crm")
    for name in views:
        print(inspector.get_view_definition(name))
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    print("reflected", sorted(metadata.tables))


def move_rows(engine: sa.Engine) -> None:
    orders = pd.DataFrame(
        {"customer": [2], "amount": [3.25], "at": [pd.Timestamp.now("UTC")]}
    )
    orders.to_sql("orders", engine, if_exists="append", index=False)
    with engine.begin() as connection:
        connection.execute(sa.text("FLUSH"))
    totals = pd.read_sql_table("totals", engine).sort_values("customer")
    for _ in range(2):
        totals.reset_index(drop=True).to_sql("report", engine, if_exists="replace")
    print(
        pd.read_sql("SELECT * FROM report ORDER BY customer", engine).to_csv(
            index=False
        ),
        end="",
    )


def main() -> None:
    warnings.simplefilter("error", sa.exc.SAWarning)
    engine = sa.create_engine(sys.argv[1], pool_pre_ping=True)
    reflect(engine)
    move_rows(engine)


if __name__ == "__main__":
    main()
