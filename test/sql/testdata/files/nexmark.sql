# Of each 50 events 46 are bids, and a stream with an end finishes its query.
CREATE STREAM bid (auction bigint, price bigint, date_time timestamp, WATERMARK FOR date_time AS date_time)
  WITH (connector = 'nexmark', table = 'bid', events = 20000);
CREATE SINK per_second (second timestamp, n bigint);
INSERT INTO per_second SELECT window_start, count(*) FROM TUMBLE(bid, date_time, INTERVAL '1 second') GROUP BY window_start;
FLUSH;
SELECT * FROM per_second;
----
2026-01-01 00:00:00 | 9200
2026-01-01 00:00:01 | 9200

\retry
SELECT status FROM freshet.queries;
----
finished
