\postgres

# Values that are equal can still be told apart, so neither stands in for the other.
CREATE TABLE t (id int PRIMARY KEY, n numeric, span interval, day timestamp DEFAULT '2021-01-01');
CREATE TABLE u (suffix text);
CREATE MATERIALIZED VIEW spellings AS SELECT DISTINCT n, n::text AS spelt FROM t;
CREATE MATERIALIZED VIEW due AS SELECT DISTINCT span, day, day + span AS due FROM t;
CREATE MATERIALIZED VIEW labels AS SELECT id, (SELECT max(t.n::text || u.suffix) FROM u) AS label FROM t;
INSERT INTO t VALUES (1, 1.0, '1 month'), (2, 1.00, '30 days');
INSERT INTO u VALUES ('x');
FLUSH;

SELECT spelt FROM spellings;
----
1.0
1.00

SELECT due FROM due;
----
2021-01-31 00:00:00
2021-02-01 00:00:00

SELECT * FROM labels;
----
1 | 1.0x
2 | 1.00x

DELETE FROM t WHERE id = 1;
FLUSH;
SELECT spelt, label FROM spellings, labels;
----
1.00 | 1.00x
