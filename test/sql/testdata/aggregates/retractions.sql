\postgres

CREATE TABLE sales (id int PRIMARY KEY, shop text, units int, price numeric, weight float8, wait interval, paid boolean);
CREATE MATERIALIZED VIEW totals AS
  SELECT shop, count(*) AS n, count(units) AS counted, sum(units) AS units, avg(units) AS mean, min(price) AS least, max(price) AS most, sum(price) AS takings
  FROM sales GROUP BY shop;
CREATE MATERIALIZED VIEW overall AS
  SELECT count(*) AS n, sum(weight) AS weight, avg(wait) AS wait, bool_and(paid) AS all_paid, bool_or(paid) AS any_paid, bit_or(units) AS bits, stddev(units) AS spread
  FROM sales;
CREATE MATERIALIZED VIEW lists AS
  SELECT shop, count(DISTINCT units) AS kinds, sum(DISTINCT price) AS prices, count(*) FILTER (WHERE paid) AS paid,
         array_agg(units ORDER BY id DESC) AS units, string_agg(DISTINCT units::text, '+') AS names, jsonb_object_agg(id, price) AS by_id
  FROM sales GROUP BY shop HAVING count(*) > 1;

# With no GROUP BY there is a row even before any input.
FLUSH;
SELECT * FROM overall;
----
0 | NULL | NULL | NULL | NULL | NULL | NULL

# NULL and the empty string are groups of their own.
INSERT INTO sales VALUES
  (1, 'a', 2, 1.5, 0.5, '1 day', true), (2, 'a', 2, 2.250, 'NaN', '1 mon', false), (3, 'a', 9, 1.5, 4, '1 hour', true),
  (4, NULL, NULL, NULL, NULL, NULL, NULL), (5, NULL, 1, 7, 1e100, NULL, true), (6, '', 4, 0.01, 2, '-2 hours', true);
FLUSH;
SELECT * FROM totals;
----
'' | 1 | 1 | 4 | 4.0000000000000000 | 0.01 | 0.01 | 0.01
NULL | 2 | 1 | 1 | 1.00000000000000000000 | 7 | 7 | 7
a | 3 | 3 | 13 | 4.3333333333333333 | 1.5 | 2.250 | 5.250

SELECT * FROM overall;
----
6 | NaN | 7 days 17:45:00 | f | t | 15 | 3.2093613071762425

SELECT * FROM lists;
----
NULL | 1 | 7 | 1 | {1,NULL} | 1 | {"4": null, "5": 7}
a | 2 | 3.750 | 2 | {9,2,2} | 2+9 | {"1": 1.5, "2": 2.250, "3": 1.5}

\kill

# The greatest price, the longest scale, the NaN and the huge weight all leave no trace.
DELETE FROM sales WHERE id IN (2, 5);
FLUSH;
SELECT * FROM totals;
----
'' | 1 | 1 | 4 | 4.0000000000000000 | 0.01 | 0.01 | 0.01
NULL | 1 | 0 | NULL | NULL | NULL | NULL | NULL
a | 2 | 2 | 11 | 5.5000000000000000 | 1.5 | 1.5 | 3.0

SELECT * FROM overall;
----
4 | 6.5 | 07:40:00 | t | t | 15 | 3.6055512754639893

SELECT * FROM lists;
----
a | 2 | 1.5 | 2 | {9,2} | 2+9 | {"1": 1.5, "3": 1.5}

# A row that moves leaves one group empty.
UPDATE sales SET shop = 'a' WHERE id = 6;
FLUSH;
SELECT * FROM totals;
----
NULL | 1 | 0 | NULL | NULL | NULL | NULL | NULL
a | 3 | 3 | 15 | 5.0000000000000000 | 0.01 | 1.5 | 3.01

\restart

DELETE FROM sales;
FLUSH;
SELECT * FROM totals;

SELECT * FROM overall;
----
0 | NULL | NULL | NULL | NULL | NULL | NULL
