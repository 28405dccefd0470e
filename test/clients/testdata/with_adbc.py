"""Drives the server with ADBC, which moves Arrow tables by binary COPY."""

import os

import pyarrow as pa
from adbc_driver_postgresql import dbapi

# The driver reads these types as text or plain bytes, and needs a cast to write them.
CASTS = {
    "exact": "exact::numeric",
    "token": "encode(token, 'hex')::uuid",
    "document": "document::jsonb",
    "verbatim": "verbatim::json",
}

with dbapi.connect(os.environ["DATABASE_URL"]) as conn, conn.cursor() as cursor:
    cursor.execute("SELECT * FROM samples ORDER BY id")
    samples = cursor.fetch_arrow_table()
    assert samples["big"].to_pylist() == [9007199254740993, None], samples

    plain = [
        column.combine_chunks().storage
        if isinstance(column.type, pa.BaseExtensionType)
        else column
        for column in samples.columns
    ]
    plain[0] = pa.array([11, 12], pa.int32())
    cursor.adbc_ingest("staged", pa.table(plain, samples.column_names))
    columns = [CASTS.get(name, name) for name in samples.column_names]
    cursor.execute(f"INSERT INTO samples SELECT {', '.join(columns)} FROM staged")
    conn.commit()

    try:
        cursor.execute("SELECT nope")
        raise AssertionError("no error")
    except dbapi.Error as error:
        assert "42703" in str(error), error
    conn.rollback()

    cursor.execute("SELECT $1 + 1", (41,))
    assert cursor.fetchall() == [(42,)]
    assert conn.adbc_get_table_schema("clicks").names == ["url"]
