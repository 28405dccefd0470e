# Each operator passes its watermark on to a window above it.
CREATE STREAM bids (item text, price int, ts timestamp, WATERMARK FOR ts AS ts);
CREATE TABLE kinds (item text PRIMARY KEY, kind text);
INSERT INTO kinds VALUES ('pen', 'office'), ('ink', 'office');
CREATE MATERIALIZED VIEW after_rank WITH (mode = 'append') AS
  WITH top AS (SELECT DISTINCT ON (window_start, window_end) * FROM TUMBLE(bids, ts, '1 minute') ORDER BY window_start, window_end, price DESC)
  SELECT window_start, sum(price) FROM TUMBLE(top, window_end, '1 hour') GROUP BY 1;
CREATE MATERIALIZED VIEW after_session WITH (mode = 'append') AS
  WITH runs AS (SELECT item, window_start, count(*) AS n FROM SESSION(bids, ts, '1 minute', item) GROUP BY 1, 2)
  SELECT window_start, max(n) FROM TUMBLE(runs, window_start, '1 hour') GROUP BY 1;
CREATE MATERIALIZED VIEW across_sessions WITH (mode = 'append') AS
  SELECT window_start, window_end, count(DISTINCT item) FROM SESSION(bids, ts, '1 minute') GROUP BY 1, 2, price > 0;
CREATE MATERIALIZED VIEW after_over WITH (mode = 'append') AS
  WITH steps AS (SELECT ts, price - lag(price) OVER (PARTITION BY item ORDER BY ts) AS step FROM bids)
  SELECT window_start, sum(step) FROM TUMBLE(steps, ts, '1 hour') GROUP BY 1;
CREATE MATERIALIZED VIEW after_lookup WITH (mode = 'append') AS
  SELECT date_trunc('hour', ts), kind, label, count(*)
  FROM bids LEFT JOIN LOOKUP(kinds) USING (item) LEFT JOIN (VALUES ('pen', 'writes')) v(item, label) USING (item), unnest(ARRAY[1, 2])
  GROUP BY 1, 2, 3;
CREATE VIEW winners AS
  SELECT b.* FROM bids b JOIN (SELECT window_start, window_end, max(price) FROM TUMBLE(bids, ts, '1 minute') GROUP BY 1, 2) m
    ON b.price = m.max AND b.ts >= m.window_start AND b.ts < m.window_end;
CREATE MATERIALIZED VIEW after_join WITH (mode = 'append') AS SELECT window_start, sum(price) FROM TUMBLE(winners, ts, '1 hour') GROUP BY 1;
CREATE MATERIALIZED VIEW after_join_so_far AS SELECT window_start, sum(price) FROM TUMBLE(winners, ts, '1 hour') GROUP BY 1;

INSERT INTO bids VALUES ('pen', 1, '2025-03-01 10:00:10'), ('ink', 5, '2025-03-01 10:00:20');
FLUSH;
INSERT INTO bids VALUES ('pen', 7, '2025-03-01 10:00:50'), ('cup', 2, '2025-03-01 10:30:00');
FLUSH;
SELECT * FROM after_join_so_far;
----
2025-03-01 10:00:00 | 9

INSERT INTO bids VALUES ('pen', 3, '2025-03-01 12:00:00');
FLUSH;
SELECT * FROM after_rank;
----
2025-03-01 10:00:00 | 9

SELECT * FROM after_session;
----
2025-03-01 10:00:00 | 2

SELECT * FROM across_sessions;
----
2025-03-01 10:00:10 | 2025-03-01 10:01:50 | 2
2025-03-01 10:30:00 | 2025-03-01 10:31:00 | 1

SELECT * FROM after_over;
----
2025-03-01 10:00:00 | 6

SELECT * FROM after_lookup;
----
2025-03-01 10:00:00 | NULL | NULL | 2
2025-03-01 10:00:00 | office | NULL | 2
2025-03-01 10:00:00 | office | writes | 4

SELECT * FROM after_join;
----
2025-03-01 10:00:00 | 9

SELECT count(*) FROM freshet.rejects;
----
0

# A change to an old row of a keyed stream is late only where windows are final.
CREATE STREAM quotes (item text PRIMARY KEY, price int, ts timestamp, WATERMARK FOR ts AS ts);
CREATE MATERIALIZED VIEW final WITH (mode = 'append') AS SELECT window_start, sum(price) FROM TUMBLE(quotes, ts, '1 hour') GROUP BY 1;
CREATE MATERIALIZED VIEW followed AS SELECT window_start, sum(price) FROM TUMBLE(quotes, ts, '1 hour') GROUP BY 1;
INSERT INTO quotes VALUES ('pen', 1, '2025-03-01 10:00'), ('ink', 2, '2025-03-01 10:10');
FLUSH;
INSERT INTO quotes VALUES ('pen', 4, '2025-03-01 10:20'), ('cup', 8, '2025-03-01 11:30');
FLUSH;
UPDATE quotes SET price = 16 WHERE item = 'ink';
FLUSH;
SELECT 'final', * FROM final UNION ALL SELECT 'followed', * FROM followed;
----
final | 2025-03-01 10:00:00 | 6
followed | 2025-03-01 10:00:00 | 20
followed | 2025-03-01 11:00:00 | 8

# A date can be the time of a window.
WITH days (day) AS (VALUES (DATE '2025-01-31'), ('2025-02-01'), ('2025-02-28'))
SELECT window_start, count(*) FROM TUMBLE(days, day, '1 month') GROUP BY 1;
----
2025-01-01 00:00:00 | 1
2025-02-01 00:00:00 | 2
