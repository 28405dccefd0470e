"""Runs statements in DuckDB, and prints the last one's seconds and its only row."""

import sys
import time

import duckdb


def main(*statements: str) -> None:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for statement in statements[:-1]:
        connection.execute(statement)
    start = time.perf_counter()
    (row,) = connection.execute(statements[-1]).fetchall()
    print(time.perf_counter() - start)
    print(*row, sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
