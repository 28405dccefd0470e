-- Count clicks from one Kafka topic by minute and page, and write each count to
-- another when its minute closes. Both topics must exist. A consumer with
-- isolation.level=read_committed sees each count once, through any crash.
--
--   psql -h 127.0.0.1 -p 7432 -U freshet -f kafka_window_to_kafka.sql

-- A click may be 5 seconds out of order. A partition that is quiet for 30 stops holding minutes open.
CREATE STREAM clicks (user_id bigint, url text, ts timestamptz NOT NULL,
                      WATERMARK FOR ts AS ts - INTERVAL '5 seconds')
  WITH (connector = 'kafka', brokers = 'localhost:9092', topic = 'clicks', format = 'json',
        idle_timeout = '30 seconds');

-- The primary key is the message key. With mode = 'upsert', counts are sent early and then updated.
CREATE SINK per_minute (minute timestamptz, url text, clicks bigint, PRIMARY KEY (minute, url))
  WITH (connector = 'kafka', brokers = 'localhost:9092', topic = 'clicks_per_minute', format = 'json',
        mode = 'append');

INSERT INTO per_minute
  SELECT window_start, url, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, url;
