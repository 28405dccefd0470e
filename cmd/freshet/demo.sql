CREATE STREAM clicks (user_id bigint, url text, ts timestamptz NOT NULL,
                      WATERMARK FOR ts AS ts - INTERVAL '2 seconds') WITH (retention = '10 minutes');
CREATE SINK visits (since timestamptz, url text, clicks bigint, users bigint, PRIMARY KEY (since, url));
INSERT INTO visits
  SELECT window_start, url, count(*), count(DISTINCT user_id)
  FROM TUMBLE(clicks, ts, INTERVAL '5 seconds') GROUP BY window_start, url;
CREATE MATERIALIZED VIEW busiest AS SELECT url, sum(clicks) AS clicks FROM visits GROUP BY url ORDER BY 2 DESC LIMIT 3;
CREATE MATERIALIZED VIEW shoppers AS SELECT user_id, count(*) AS orders FROM clicks WHERE url = '/checkout' GROUP BY user_id;
