-- Keeps a PostgreSQL table of revenue by region equal to what a MySQL table of
-- orders adds up to. mysql_to_postgres.source.sql makes that table and its reader.
--
--   psql -h 127.0.0.1 -p 7432 -U freshet -f docs/examples/mysql_to_postgres.sql

CREATE SECRET shop AS 'mysql://freshet:change-me@127.0.0.1:3306/shop';

CREATE STREAM orders (id bigint PRIMARY KEY, region text, status text, amount numeric(10, 2))
  WITH (connector = 'mysql_cdc', url = SECRET shop, table = 'orders');

CREATE SINK revenue (region text PRIMARY KEY, orders bigint, total numeric)
  WITH (connector = 'postgres', url = 'postgres://postgres@127.0.0.1:5432/postgres', table = 'revenue', create_table = true);

-- When a region's last paid order is cancelled or deleted, its row goes too.
INSERT INTO revenue
SELECT region, count(*), sum(amount) FROM orders WHERE status = 'paid' GROUP BY region;

FLUSH;
