-- Archive a Kafka topic of JSON orders as Parquet files, in a folder for each day.
-- Each order is written once, through any crash. The topic must exist.
--
--   psql -h 127.0.0.1 -p 7432 -U freshet -f kafka_to_parquet.sql

CREATE STREAM orders (id bigint NOT NULL, customer text, amount numeric(20, 2), placed_at timestamptz NOT NULL)
  WITH (connector = 'kafka', brokers = 'localhost:9092', topic = 'orders', format = 'json');

CREATE SINK archive (id bigint, customer text, amount numeric(20, 2), placed_at timestamptz, day date)
  WITH (connector = 'file', path = 'orders', format = 'parquet', partition_by = 'day');

-- Files appear once a minute, or at FLUSH.
INSERT INTO archive
  SELECT id, customer, amount, placed_at, (placed_at AT TIME ZONE 'UTC')::date FROM orders;
