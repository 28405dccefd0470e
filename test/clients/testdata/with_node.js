// Drives the server with node-postgres.
const assert = require("node:assert/strict");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const { Client } = require("pg");
const copy = require("pg-copy-streams");
const Cursor = require("pg-cursor");

async function main() {
  const client = new Client({ connectionString: process.env.DATABASE_URL, enableChannelBinding: true });
  await client.connect();

  const { rows } = await client.query({ text: "SELECT * FROM samples", rowMode: "array" });
  for (const [id, ...rest] of rows) {
    const values = [id + 10, ...rest];
    const marks = values.map((_, i) => `$${i + 1}`).join(", ");
    await client.query({ name: "insert", text: `INSERT INTO samples VALUES (${marks})`, values });
  }

  await assert.rejects(client.query("SELECT 1 / $1", [0]), { code: "22012" });

  const cursor = client.query(new Cursor("SELECT n FROM generate_series(1, $1) n", [3]));
  assert.deepEqual(await cursor.read(2), [{ n: 1 }, { n: 2 }]);
  assert.deepEqual(await cursor.read(2), [{ n: 3 }]);
  await cursor.close();

  await pipeline(Readable.from(["/a\n/", "b\n"]), client.query(copy.from("COPY clicks FROM STDIN")));
  assert.equal(await text(client.query(copy.to("COPY clicks TO STDOUT"))), "/a\n/b\n");

  await client.query("SET statement_timeout = 10");
  await assert.rejects(client.query("SELECT pg_sleep(60)"), { code: "57014" });
  await client.end();
}

main();
