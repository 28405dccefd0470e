\postgres

# A subquery in a branch that a row does not take cannot make that row fail.
CREATE TABLE a (id int PRIMARY KEY, x int);
CREATE TABLE b (k int PRIMARY KEY);
CREATE MATERIALIZED VIEW cases AS SELECT id,
  CASE WHEN x <> 0 THEN (SELECT count(*) FROM b WHERE k = 6 / x) ELSE -1 END AS in_then,
  CASE WHEN x = 0 THEN -1 ELSE (SELECT k FROM b WHERE k = 6 / x) END AS in_else,
  coalesce(nullif(x, 2), (SELECT max(k) FROM b WHERE k = 6 / x)) AS in_coalesce,
  x <> 0 AND 6 / x IN (SELECT k FROM b) AS in_and
  FROM a;
CREATE MATERIALIZED VIEW either AS SELECT id FROM a WHERE x = 0 OR EXISTS (SELECT FROM b WHERE k = 6 / x);
INSERT INTO a VALUES (1, 0), (2, 2), (3, 5);
INSERT INTO b VALUES (3);
FLUSH;

SELECT * FROM cases;
----
1 | -1 | -1 | 0 | f
2 | 1 | 3 | 3 | t
3 | 0 | NULL | 5 | f

SELECT * FROM either;
----
1
2
