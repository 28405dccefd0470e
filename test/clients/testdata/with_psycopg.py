"""Drives the server with psycopg 3, in the format that the argument names."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Json

BINARY = sys.argv[1] == "binary"


def copy_samples(conn: psycopg.Connection) -> None:
    cursor = conn.cursor(binary=BINARY)
    for number, *values in cursor.execute("SELECT * FROM samples").fetchall():
        row = [number + 10, *(Json(v) if isinstance(v, dict) else v for v in values)]
        marks = ", ".join(["%b" if BINARY else "%t"] * len(row))
        cursor.execute(f"INSERT INTO samples VALUES ({marks})", row)
    conn.commit()


def recover_in_a_pipeline(conn: psycopg.Connection) -> None:
    try:
        with conn.pipeline():
            conn.execute("INSERT INTO clicks VALUES (%s)", ["/lost"])
            conn.execute("SELECT 1 / %s", [0])
            conn.execute("SELECT 1")
        raise AssertionError("no error")
    except psycopg.errors.DivisionByZero:
        conn.rollback()
    for _ in range(10):  # The driver names a statement after a few runs.
        row = conn.execute("SELECT count(*) + %s FROM clicks", [1]).fetchone()
        assert row == (1,), row
    conn.rollback()


def copy_in_and_out(conn: psycopg.Connection) -> None:
    rows = [("/a\t",), (None,)]
    options = "(FORMAT binary)" if BINARY else ""
    with conn.cursor().copy(f"COPY clicks FROM STDIN {options}") as copy:
        copy.set_types(["text"])
        for row in rows:
            copy.write_row(row)
    with conn.cursor().copy(f"COPY clicks TO STDOUT {options}") as copy:
        copy.set_types(["text"])
        assert list(copy.rows()) == rows
    conn.rollback()


def read_a_cursor(conn: psycopg.Connection) -> None:
    with conn.cursor("numbers", binary=BINARY) as cursor:
        cursor.execute("SELECT n FROM generate_series(1, %s::int) n", [250])
        assert [n for (n,) in cursor] == list(range(1, 251))
    conn.rollback()


def cancel(conn: psycopg.Connection) -> None:
    ended = threading.Event()
    with ThreadPoolExecutor() as pool:
        sleep = pool.submit(conn.execute, "SELECT pg_sleep(60)")
        sleep.add_done_callback(lambda _: ended.set())
        while not ended.wait(0.05):
            conn.cancel_safe()
    assert isinstance(sleep.exception(), psycopg.errors.QueryCanceled)
    conn.rollback()


def look_up_a_type(conn: psycopg.Connection) -> None:
    info = TypeInfo.fetch(conn, "int8")
    assert info and (info.oid, info.array_oid) == (20, 1016), info
    assert TypeInfo.fetch(conn, "hstore") is None


with psycopg.connect(
    os.environ["DATABASE_URL"], channel_binding="require", max_protocol_version="3.2"
) as connection:
    assert connection.info.full_protocol_version == 30002
    copy_samples(connection)
    recover_in_a_pipeline(connection)
    copy_in_and_out(connection)
    read_a_cursor(connection)
    cancel(connection)
    look_up_a_type(connection)
