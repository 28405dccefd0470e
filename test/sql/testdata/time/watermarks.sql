CREATE STREAM hits (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
CREATE SINK closed (minute timestamp, n bigint);
CREATE SINK open (minute timestamp PRIMARY KEY, n bigint);
CREATE SINK everything (minute timestamp, n bigint) WITH (mode = 'complete');
CREATE VIEW per_minute AS SELECT window_start, count(*) FROM TUMBLE(hits, ts, INTERVAL '1 minute') GROUP BY 1;
INSERT INTO closed SELECT * FROM per_minute;
INSERT INTO open SELECT * FROM per_minute;
INSERT INTO everything SELECT * FROM per_minute;

# The last window waits for the watermark in append mode, and the status says so.
INSERT INTO hits VALUES ('2025-03-01 10:00:10'), ('2025-03-01 10:00:20');
FLUSH;
SELECT count(*) FROM closed;
SELECT watermark, waiting_for FROM freshet.queries WHERE name = 'closed';
----
0
2025-03-01 10:00:15+00 | 1 result waits for stream "hits" to reach 2025-03-01 10:01:05; its watermark is 2025-03-01 10:00:15

SELECT * FROM open;
----
2025-03-01 10:00:00 | 2

INSERT INTO hits VALUES ('2025-03-01 10:03:00');
FLUSH;
SELECT * FROM closed;
----
2025-03-01 10:00:00 | 2

# A late row is kept with its position. A complete result has no late rows.
INSERT INTO hits VALUES ('2025-03-01 10:00:40');
FLUSH;
SELECT query, reason, position IS NOT NULL, raw FROM freshet.rejects;
----
closed | late | t | {"ts":"2025-03-01T10:00:40"}
open | late | t | {"ts":"2025-03-01T10:00:40"}

SELECT 'closed', * FROM closed UNION ALL SELECT 'open', * FROM open UNION ALL SELECT 'everything', * FROM everything;
----
closed | 2025-03-01 10:00:00 | 2
everything | 2025-03-01 10:00:00 | 3
everything | 2025-03-01 10:03:00 | 1
open | 2025-03-01 10:00:00 | 2
open | 2025-03-01 10:03:00 | 1

# A row from the far future waits in its own window and moves nothing, across a crash too.
INSERT INTO hits VALUES ('2099-01-01 00:00:00');
FLUSH;

\kill
INSERT INTO hits VALUES ('2025-03-01 10:03:20');
FLUSH;
INSERT INTO hits VALUES ('2025-03-01 10:04:30');
FLUSH;
SELECT * FROM closed;
----
2025-03-01 10:00:00 | 2
2025-03-01 10:03:00 | 2

ALTER STREAM hits ADVANCE WATERMARK TO '2025-03-01 10:05:00';
FLUSH;
SELECT * FROM closed;
----
2025-03-01 10:00:00 | 2
2025-03-01 10:03:00 | 2
2025-03-01 10:04:00 | 1

# With idle_timeout, the watermark of a quiet stream moves on with the clock.
CREATE STREAM quiet (ts timestamp, WATERMARK FOR ts AS ts) WITH (idle_timeout = '100 milliseconds');
CREATE MATERIALIZED VIEW quiet_seconds WITH (mode = 'append') AS
  SELECT window_start, count(*) FROM TUMBLE(quiet, ts, INTERVAL '1 second') GROUP BY 1;
INSERT INTO quiet VALUES ('2025-03-01 10:00:00.8'), ('2025-03-01 10:00:00.9');

\retry
SELECT * FROM quiet_seconds;
----
2025-03-01 10:00:00 | 2
