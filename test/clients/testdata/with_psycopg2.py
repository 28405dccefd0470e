"""Drives the server with psycopg2, which writes parameters into the statement."""

import io
import os

import psycopg2
from psycopg2.extras import Json, execute_values

conn = psycopg2.connect(os.environ["DATABASE_URL"])
cursor = conn.cursor()

cursor.execute("SELECT * FROM samples")
rows = [
    [number + 10, *(Json(v) if isinstance(v, dict) else v for v in values)]
    for number, *values in cursor.fetchall()
]
execute_values(cursor, "INSERT INTO samples VALUES %s", rows)
conn.commit()

try:
    cursor.execute("SELECT 1 / %s", [0])
    raise AssertionError("no error")
except psycopg2.DataError as error:
    assert error.pgcode == "22012", error
conn.rollback()

out = io.StringIO()
cursor.copy_from(io.StringIO("/a\nnil\n"), "clicks", sep="|", null="nil")
cursor.copy_to(out, "clicks")
assert out.getvalue() == "/a\n\\N\n", out.getvalue()
conn.rollback()

conn.set_session(isolation_level="REPEATABLE READ", readonly=True)
with conn.cursor("numbers") as numbers:
    numbers.itersize = 100
    numbers.execute("SELECT n FROM generate_series(1, %s) n", [250])
    assert [n for (n,) in numbers] == list(range(1, 251))
conn.reset()
conn.close()
