CREATE STREAM taps (who text, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '10 minutes');
CREATE SINK visits (who text, start timestamp, n bigint, PRIMARY KEY (who, start));
INSERT INTO visits SELECT who, window_start, count(*) FROM SESSION(taps, ts, INTERVAL '5 minutes', who) GROUP BY who, window_start;
CREATE MATERIALIZED VIEW ended WITH (mode = 'append') AS
  SELECT who, window_start, window_end, count(*) FROM SESSION(taps, ts, INTERVAL '5 minutes', who) GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW hops WITH (mode = 'append') AS
  SELECT window_start, count(*) AS n FROM HOP(taps, ts, INTERVAL '5 minutes', INTERVAL '10 minutes') GROUP BY 1;
CREATE MATERIALIZED VIEW peaks WITH (mode = 'append') AS
  SELECT window_start, max(n) FROM TUMBLE(hops, window_start, INTERVAL '1 hour') GROUP BY 1;
CREATE MATERIALIZED VIEW busiest WITH (mode = 'append') AS
  SELECT window_start, who FROM (
    SELECT window_start, who, row_number() OVER (PARTITION BY window_start ORDER BY count(*) DESC) AS place
    FROM TUMBLE(taps, ts, INTERVAL '1 hour') GROUP BY 1, 2) t
  WHERE place = 1;
CREATE MATERIALIZED VIEW gaps WITH (mode = 'append') AS
  SELECT who, ts, ts - lag(ts) OVER (PARTITION BY who ORDER BY ts) AS gap FROM taps;

INSERT INTO taps VALUES ('ada', '2025-03-01 10:00'), ('ada', '2025-03-01 10:08'), ('bo', '2025-03-01 10:01');
FLUSH;
SELECT * FROM visits;
----
ada | 2025-03-01 10:00:00 | 1
ada | 2025-03-01 10:08:00 | 1
bo | 2025-03-01 10:01:00 | 1

# A row that bridges two sessions leaves no orphan in the sink.
INSERT INTO taps VALUES ('ada', '2025-03-01 10:04');
FLUSH;
SELECT * FROM visits;
----
ada | 2025-03-01 10:00:00 | 3
bo | 2025-03-01 10:01:00 | 1

SELECT count(*) FROM ended;
----
0

\kill
INSERT INTO taps VALUES ('bo', '2025-03-01 12:00');
FLUSH;
SELECT * FROM ended;
----
ada | 2025-03-01 10:00:00 | 2025-03-01 10:13:00 | 3
bo | 2025-03-01 10:01:00 | 2025-03-01 10:06:00 | 1

SELECT * FROM hops;
----
2025-03-01 09:55:00 | 3
2025-03-01 10:00:00 | 4
2025-03-01 10:05:00 | 1

# A stored result carries its watermark, so windows chain.
SELECT * FROM peaks;
----
2025-03-01 09:00:00 | 3
2025-03-01 10:00:00 | 4

SELECT * FROM busiest;
----
2025-03-01 10:00:00 | ada

SELECT * FROM gaps;
----
ada | 2025-03-01 10:00:00 | NULL
ada | 2025-03-01 10:04:00 | 00:04:00
ada | 2025-03-01 10:08:00 | 00:04:00
bo | 2025-03-01 10:01:00 | NULL

# A one-off SELECT takes the same windows.
SELECT who, ts, window_start, window_end FROM SESSION(taps, ts, INTERVAL '3 minutes');
----
ada | 2025-03-01 10:00:00 | 2025-03-01 10:00:00 | 2025-03-01 10:07:00
ada | 2025-03-01 10:04:00 | 2025-03-01 10:00:00 | 2025-03-01 10:07:00
ada | 2025-03-01 10:08:00 | 2025-03-01 10:08:00 | 2025-03-01 10:11:00
bo | 2025-03-01 10:01:00 | 2025-03-01 10:00:00 | 2025-03-01 10:07:00
bo | 2025-03-01 12:00:00 | 2025-03-01 12:00:00 | 2025-03-01 12:03:00

SELECT window_start, window_end, count(*) FROM TUMBLE(taps, ts, INTERVAL '3 months') GROUP BY 1, 2;
----
2025-01-01 00:00:00 | 2025-04-01 00:00:00 | 5

# A day in Berlin lasts 25 hours when the clocks go back, whatever the reader's zone.
\file days/all.json
{"ts": "2025-10-25T22:30:00Z"}
{"ts": "2025-10-26T22:30:00Z"}
{"ts": "2025-10-26T23:30:00Z"}

CREATE STREAM days (ts timestamptz, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = 'days', format = 'json', bounded = true);
CREATE MATERIALIZED VIEW daily WITH (mode = 'append') AS
  SELECT window_start, window_end, count(*) FROM TUMBLE(days, ts, INTERVAL '1 day', time_zone => 'Europe/Berlin') GROUP BY 1, 2;
FLUSH;
SELECT * FROM daily;
----
2025-10-25 22:00:00+00 | 2025-10-26 23:00:00+00 | 2
2025-10-26 23:00:00+00 | 2025-10-27 23:00:00+00 | 1
