-- Two gateways report the same sensors, and often the same reading. This job
-- takes each reading once, and every minute sums up each sensor's last five.
--
--   psql -h 127.0.0.1 -p 7432 -U freshet -f docs/examples/sliding_window.sql

CREATE STREAM north (
  id bigint NOT NULL, sensor text, status text, value integer, ts timestamptz NOT NULL,
  WATERMARK FOR ts AS ts - INTERVAL '10 seconds');

CREATE STREAM south (
  id bigint NOT NULL, sensor text, status text, value integer, ts timestamptz NOT NULL,
  WATERMARK FOR ts AS ts - INTERVAL '10 seconds');

CREATE SINK summaries (
  sensor text, until timestamptz,
  lowest integer, highest integer, earliest integer, total bigint, readings bigint, mean numeric(10, 2),
  statuses text[], distinct_values bigint);

-- A copy that comes within state_ttl of the first is dropped. Without that
-- bound the query would remember every id for ever, and is refused.
CREATE QUERY summarise WITH (state_ttl = '2 minutes') AS
INSERT INTO summaries
WITH readings AS (
  SELECT DISTINCT ON (id) * FROM (SELECT * FROM north UNION ALL SELECT * FROM south) AS both_gateways)
SELECT sensor, window_end,
       min(value), max(value), first(value ORDER BY ts), sum(value), count(*), avg(value),
       collect_set(status), approx_count_distinct(value)
FROM HOP(readings, ts, INTERVAL '1 minute', INTERVAL '5 minutes')
GROUP BY sensor, window_end;

-- Reading 2 comes through both gateways. The last row of each stream moves its
-- watermark past 10:02, which closes two windows.
INSERT INTO north VALUES
  (1, 'boiler', 'ok',  60, '2025-03-01 10:00:10Z'),
  (2, 'boiler', 'hot', 90, '2025-03-01 10:00:40Z'),
  (4, 'boiler', 'ok',  62, '2025-03-01 10:02:30Z');
INSERT INTO south VALUES
  (2, 'boiler', 'hot', 90, '2025-03-01 10:00:40Z'),
  (3, 'boiler', 'ok',  60, '2025-03-01 10:01:20Z'),
  (5, 'pump',   'ok',  15, '2025-03-01 10:02:15Z');

FLUSH;
SELECT * FROM summaries ORDER BY until, sensor;
