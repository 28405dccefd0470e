CREATE STREAM taps (who text, ts timestamp NOT NULL, WATERMARK FOR ts AS ts - INTERVAL '10 minutes');
CREATE SINK open (who text, starts timestamp, ends timestamp, n bigint, PRIMARY KEY (who, starts));
INSERT INTO open SELECT who, window_start, window_end, count(*)
  FROM SESSION(taps, ts, INTERVAL '5 minutes', who) GROUP BY who, window_start, window_end;
CREATE SINK closed (who text, starts timestamp, ends timestamp, n bigint);
INSERT INTO closed SELECT who, window_start, window_end, count(*)
  FROM SESSION(taps, ts, INTERVAL '5 minutes', who) GROUP BY who, window_start, window_end;
CREATE SINK labelled (who text, ts timestamp, starts timestamp);
INSERT INTO labelled SELECT who, ts, window_start FROM SESSION(taps, ts, INTERVAL '5 minutes', who);

INSERT INTO taps VALUES ('ann', '2025-01-01 10:00'), ('ann', '2025-01-01 10:08');
FLUSH;
SELECT * FROM open;
----
ann | 2025-01-01 10:00:00 | 2025-01-01 10:05:00 | 1
ann | 2025-01-01 10:08:00 | 2025-01-01 10:13:00 | 1

\kill

# A row between two sessions joins them, and leaves no orphan.
INSERT INTO taps VALUES ('ann', '2025-01-01 10:04');
FLUSH;
SELECT * FROM open;
----
ann | 2025-01-01 10:00:00 | 2025-01-01 10:13:00 | 3

INSERT INTO taps VALUES ('bob', '2025-01-01 10:24');
FLUSH;
SELECT * FROM closed;
----
ann | 2025-01-01 10:00:00 | 2025-01-01 10:13:00 | 3

SELECT * FROM labelled;
----
ann | 2025-01-01 10:00:00 | 2025-01-01 10:00:00
ann | 2025-01-01 10:04:00 | 2025-01-01 10:00:00
ann | 2025-01-01 10:08:00 | 2025-01-01 10:00:00

\restart

# Both rows are behind the watermark, but only one would join a closed session.
INSERT INTO taps VALUES ('ann', '2025-01-01 10:12'), ('cat', '2025-01-01 10:12');
FLUSH;
SELECT * FROM open;
----
ann | 2025-01-01 10:00:00 | 2025-01-01 10:13:00 | 3
bob | 2025-01-01 10:24:00 | 2025-01-01 10:29:00 | 1
cat | 2025-01-01 10:12:00 | 2025-01-01 10:17:00 | 1

SELECT query, reason FROM freshet.rejects;
----
closed | late
labelled | late
open | late

# Over a table, a delete can split a session.
CREATE TABLE calls (ts timestamp PRIMARY KEY);
CREATE MATERIALIZED VIEW bursts AS
  SELECT window_start, window_end, count(*) AS n FROM SESSION(calls, ts, INTERVAL '5 minutes') GROUP BY window_start, window_end;
INSERT INTO calls VALUES ('2025-01-01 10:00'), ('2025-01-01 10:05'), ('2025-01-01 10:10');
FLUSH;
SELECT * FROM bursts;
----
2025-01-01 10:00:00 | 2025-01-01 10:15:00 | 3

DELETE FROM calls WHERE ts = '2025-01-01 10:05';
FLUSH;
SELECT * FROM bursts;
----
2025-01-01 10:00:00 | 2025-01-01 10:05:00 | 1
2025-01-01 10:10:00 | 2025-01-01 10:15:00 | 1
