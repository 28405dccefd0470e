# A stored definition names the columns that its * stood for, so it means the same after ADD COLUMN.
CREATE STREAM orders (id int, "Item" text);
CREATE TABLE items ("Item" text PRIMARY KEY, price int);
CREATE SINK priced (item text, id int, price int);
CREATE QUERY pricing AS INSERT INTO priced SELECT*FROM orders JOIN LOOKUP(items) i USING ("Item");
CREATE VIEW doubled AS WITH o AS (SELECT orders . *, id * 2 AS twice FROM orders) SELECT *, count(*) OVER () FROM o;
CREATE VIEW twins AS SELECT 1 AS one FROM (SELECT * FROM orders a, orders b) pairs WHERE EXISTS (SELECT * FROM (SELECT 1 AS n, 2 AS n) x);
CREATE MATERIALIZED VIEW kept AS SELECT * FROM orders;

\code
INSERT INTO priced SELECT*FROM orders JOIN LOOKUP(items) i USING ("Item");
----
ERROR 42710

ALTER STREAM orders ADD COLUMN note text;
ALTER STREAM orders RENAME TO sales;
SHOW CREATE QUERY pricing;
SHOW CREATE VIEW doubled;
SHOW CREATE VIEW twins;
SHOW CREATE MATERIALIZED VIEW kept;
EXPLAIN QUERY kept;
----
CREATE QUERY pricing AS\nINSERT INTO priced\nSELECT sales."Item", sales.id, i.price FROM sales JOIN LOOKUP(items) i USING ("Item")
CREATE VIEW doubled AS\nWITH o AS (SELECT sales.id, sales."Item", id * 2 AS twice FROM sales) SELECT id, "Item", twice, count(*) OVER () FROM o
CREATE VIEW twins AS\nSELECT 1 AS one FROM (SELECT a.id, a."Item", b.id, b."Item" FROM sales a, sales b) pairs WHERE EXISTS (SELECT * FROM (SELECT 1 AS n, 2 AS n) x)
CREATE MATERIALIZED VIEW kept AS\nSELECT id, "Item" FROM sales
Output: append
-> Scan sales: id, Item
     [no key; append-only; no state]
