CREATE STREAM visits (ts timestamptz NOT NULL, WATERMARK FOR ts AS ts);
CREATE SINK days (starts timestamptz, ends timestamptz, n bigint);
INSERT INTO days SELECT window_start, window_end, count(*)
  FROM TUMBLE(visits, ts, INTERVAL '1 day', time_zone => 'Europe/Berlin') GROUP BY window_start, window_end;

INSERT INTO visits VALUES ('2025-10-25 22:30Z'), ('2025-10-26 22:30Z');
FLUSH;

\restart

# The day on which the clocks go back lasts 25 hours.
INSERT INTO visits VALUES ('2025-10-26 23:30Z');
ALTER STREAM visits ADVANCE WATERMARK TO '2025-11-01 00:00Z';
FLUSH;
SELECT starts, ends - starts, n FROM days;
----
2025-10-25 22:00:00+00 | 1 day 01:00:00 | 2
2025-10-26 23:00:00+00 | 1 day | 1

SELECT window_start, window_end, count(*) FROM TUMBLE(visits, ts, INTERVAL '1 month', time_zone => 'Europe/Berlin') GROUP BY 1, 2;
----
2025-09-30 22:00:00+00 | 2025-10-31 23:00:00+00 | 3
