\postgres

CREATE TABLE sales (id int PRIMARY KEY, town text, shop text, amount int);
CREATE MATERIALIZED VIEW totals AS SELECT town, shop, GROUPING(town, shop), count(*), sum(amount) FROM sales GROUP BY ROLLUP (town, shop);

# The grand total exists before any row does.
FLUSH;
SELECT * FROM totals;
----
NULL | NULL | 3 | 0 | NULL

# GROUPING tells a NULL in the data from a subtotal's.
INSERT INTO sales VALUES (1, 'york', 'a', 1), (2, 'york', NULL, 2), (3, 'hull', 'a', 4);
FLUSH;
SELECT * FROM totals;
----
NULL | NULL | 3 | 3 | 7
hull | NULL | 1 | 1 | 4
hull | a | 0 | 1 | 4
york | NULL | 0 | 1 | 2
york | NULL | 1 | 2 | 3
york | a | 0 | 1 | 1

\kill
UPDATE sales SET town = 'york' WHERE id = 3;
FLUSH;
SELECT * FROM totals;
----
NULL | NULL | 3 | 3 | 7
york | NULL | 0 | 1 | 2
york | NULL | 1 | 3 | 7
york | a | 0 | 2 | 5

SELECT town, shop, sum(amount), rank() OVER (PARTITION BY GROUPING(town), GROUPING(shop) ORDER BY sum(amount))
FROM sales GROUP BY CUBE (1, 2) HAVING town IS NULL OR shop IS NULL;
----
york | NULL | 2 | 1
york | NULL | 7 | 1
NULL | NULL | 2 | 1
NULL | a | 5 | 2
NULL | NULL | 7 | 1

SELECT upper(town), shop, id, max(shop) FROM sales GROUP BY upper(town), GROUPING SETS ((shop, id), ROLLUP (shop), ());
----
YORK | NULL | 2 | NULL
YORK | NULL | NULL | NULL
YORK | NULL | NULL | a
YORK | NULL | NULL | a
YORK | a | 1 | a
YORK | a | 3 | a
YORK | a | NULL | a

SELECT shop FROM sales GROUP BY DISTINCT ROLLUP (shop), ROLLUP (shop);
SELECT 1 FROM sales WHERE false GROUP BY GROUPING SETS ((), ());
SELECT GROUPING(town) FROM sales GROUP BY town;
----
NULL
NULL
a
1
1
0

# A primary key decides the other columns only if every set has it.
SELECT amount, shop FROM sales GROUP BY id, ROLLUP (shop) ORDER BY GROUPING(shop), 1;
----
1 | a
2 | NULL
4 | a
1 | NULL
2 | NULL
4 | NULL

\code
SELECT amount FROM sales GROUP BY ROLLUP (id);
SELECT GROUPING(shop) FROM sales GROUP BY ROLLUP (town);
SELECT GROUPING(shop) FROM sales;
SELECT sum(GROUPING(shop)) FROM sales GROUP BY shop;
SELECT 1 FROM sales WHERE GROUPING(shop) = 0 GROUP BY shop;
SELECT GROUPING(shop) FROM sales GROUP BY shop, 1;
SELECT 1 FROM sales GROUP BY CUBE (id, id, id, id, id, id, id), CUBE (id, id, id, id, id, id);
----
ERROR 42803
ERROR 42803
ERROR 42803
ERROR 42803
ERROR 42803
ERROR 42803
ERROR 54001

# With GROUPING in it, the result has a key.
\freshet
CREATE SINK by_town (level int, town text, total bigint, PRIMARY KEY (level, town));
INSERT INTO by_town SELECT GROUPING(town), town, sum(amount) FROM sales GROUP BY ROLLUP (town);
FLUSH;
SELECT * FROM by_town;
----
0 | york | 7
1 | NULL | 7

# A window that every set has closes them all.
\freshet
CREATE STREAM hits (url text, ts timestamp, WATERMARK FOR ts AS ts);
CREATE SINK minutes (minute timestamp, url text, n bigint);
INSERT INTO minutes SELECT window_start, url, count(*) FROM TUMBLE(hits, ts, INTERVAL '1 minute') GROUP BY window_start, ROLLUP (url);
INSERT INTO hits VALUES ('/a', '2026-01-01 10:00:10'), ('/b', '2026-01-01 10:00:20'), ('/a', '2026-01-01 10:01:10');
FLUSH;
INSERT INTO hits VALUES ('/late', '2026-01-01 10:00:30');
FLUSH;
SELECT * FROM minutes;
SELECT reason, count(*) FROM freshet.rejects GROUP BY reason;
----
2026-01-01 10:00:00 | /a | 1
2026-01-01 10:00:00 | /b | 1
2026-01-01 10:00:00 | NULL | 2
late | 2
