CREATE STREAM s (k int);
CREATE SINK counts (k int PRIMARY KEY, n bigint);
CREATE SINK log (k int);
INSERT INTO counts SELECT k, count(*) FROM s GROUP BY k;
INSERT INTO log SELECT k FROM s;
CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM counts;
INSERT INTO s VALUES (1), (1), (2);
FLUSH;

# An upsert sink holds the result of its query, and nothing of the one before.
\notices
DROP QUERY counts;
CREATE QUERY counts AS INSERT INTO counts SELECT k, count(*) FROM s WHERE k = 1 GROUP BY k;
FLUSH;
SELECT * FROM counts;
SELECT * FROM total;
----
NOTICE: sink "counts" is emptied of an earlier query's rows, to hold the result of query "counts"
1 | 2
2

BEGIN;
DROP QUERY counts;
INSERT INTO counts SELECT 0, count(*) FROM s;
ROLLBACK;
SELECT * FROM counts;
----
1 | 2

BEGIN;
DROP QUERY counts;
INSERT INTO counts SELECT 0, count(*) FROM s;
COMMIT;

\kill
FLUSH;
SELECT * FROM counts;
SELECT * FROM total;
----
0 | 3
3

# Rows that the new query would not compute again stay, and so do an append sink's.
\notices
DROP QUERY counts;
CREATE QUERY counts WITH (start = 'latest') AS INSERT INTO counts SELECT k, count(*) FROM s GROUP BY k;
DROP QUERY log;
CREATE QUERY log AS INSERT INTO log SELECT k FROM s;
FLUSH;
SELECT * FROM counts;
SELECT count(*) FROM log;
----
WARNING: sink "counts" keeps the rows of an earlier query, beside those of query "counts"
HINT: To start empty, drop the sink and create it again. CREATE OR REPLACE QUERY changes a query without repeating its output.
WARNING: sink "log" keeps the rows of an earlier query, beside those of query "log"
HINT: To start empty, drop the sink and create it again. CREATE OR REPLACE QUERY changes a query without repeating its output.
0 | 3
6
