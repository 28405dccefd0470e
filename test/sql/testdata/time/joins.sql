CREATE STREAM asks (k text, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
CREATE STREAM replies (k text, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
CREATE VIEW answered AS
  SELECT a.k, r.ts - a.ts AS wait FROM asks a LEFT JOIN replies r ON r.k = a.k AND r.ts BETWEEN a.ts AND a.ts + INTERVAL '30 seconds';
CREATE MATERIALIZED VIEW settled WITH (mode = 'append') AS SELECT * FROM answered;
CREATE MATERIALIZED VIEW so_far AS SELECT * FROM answered;
CREATE MATERIALIZED VIEW ignored WITH (mode = 'append') AS
  SELECT k FROM asks a WHERE NOT EXISTS (SELECT FROM replies r WHERE r.k = a.k AND r.ts - a.ts BETWEEN '0' AND '30 seconds');
CREATE MATERIALIZED VIEW same_minute AS
  SELECT k, window_start FROM TUMBLE(asks, ts, '1 minute') JOIN TUMBLE(replies, ts, '1 minute') USING (k, window_start);

# Only a result that can change shows an unmatched row early.
INSERT INTO asks VALUES ('a', '2025-03-01 10:00:00'), ('b', '2025-03-01 10:00:01'), (NULL, '2025-03-01 10:00:02');
FLUSH;
SELECT 'settled', * FROM settled UNION ALL SELECT 'so far', * FROM so_far;
----
settled | NULL | NULL
so far | NULL | NULL
so far | a | NULL
so far | b | NULL

INSERT INTO replies VALUES ('a', '2025-03-01 10:00:20'), ('b', '2025-03-01 10:00:40');
FLUSH;

\kill
INSERT INTO asks VALUES ('z', '2025-03-01 10:05:00');
INSERT INTO replies VALUES ('z', '2025-03-01 10:05:00');
FLUSH;
SELECT 'settled', * FROM settled UNION ALL SELECT 'so far', * FROM so_far;
----
settled | NULL | NULL
settled | a | 00:00:20
settled | b | NULL
settled | z | 00:00:00
so far | NULL | NULL
so far | a | 00:00:20
so far | b | NULL
so far | z | 00:00:00

SELECT * FROM ignored;
----
NULL
b

SELECT * FROM same_minute;
----
a | 2025-03-01 10:00:00
b | 2025-03-01 10:00:00
z | 2025-03-01 10:05:00

# The watermark has freed all but the last row of each side.
SELECT name, state_rows FROM freshet.queries WHERE name IN ('settled', 'same_minute');
----
same_minute | 2
settled | 2

# A lookup loads its table first, and never revises a row.
CREATE TABLE names (k text PRIMARY KEY, name text);
INSERT INTO names VALUES ('x', 'xi'), ('y', 'yu'), ('a', 'ada');
CREATE MATERIALIZED VIEW named AS SELECT k, name FROM asks LEFT JOIN LOOKUP(names) USING (k) WHERE k < 'c';
FLUSH;
UPDATE names SET name = 'alba' WHERE k = 'a';
INSERT INTO asks VALUES ('a', '2025-03-01 10:06:00');
FLUSH;
SELECT * FROM named;
----
a | ada
a | alba
b | NULL

# With state_ttl a kept row is forgotten in event time, and nothing is retracted.
CREATE MATERIALIZED VIEW recent_names WITH (state_ttl = '2 minutes') AS SELECT k, name FROM asks JOIN names USING (k);
FLUSH;
INSERT INTO names VALUES ('b', 'bo'), ('z', 'zed');
FLUSH;
SELECT * FROM recent_names;
----
a | alba
a | alba
z | zed

# Rows age out of a filter on now() with no new input.
CREATE STREAM pings (id int, ts timestamptz);
CREATE MATERIALIZED VIEW fresh AS SELECT count(*), min(id) FROM pings WHERE ts > now() - INTERVAL '1 hour';
INSERT INTO pings VALUES (1, now() - INTERVAL '2 hours'), (2, now() - INTERVAL '59:59.7'), (3, now());

\retry
SELECT * FROM fresh;
----
1 | 3
