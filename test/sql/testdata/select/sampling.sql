\postgres

CREATE TABLE numbers (n int);
INSERT INTO numbers SELECT generate_series(1, 2000);

SELECT count(*) FROM numbers TABLESAMPLE system (100);
SELECT count(*) FROM numbers AS a TABLESAMPLE bernoulli (0) WHERE a.n > 0;
SELECT count(*) BETWEEN 700 AND 1300 FROM numbers TABLESAMPLE bernoulli (50);
----
2000
0
t

SELECT * FROM numbers TABLESAMPLE system (101);
----
ERROR 2202H: sample percentage must be between 0 and 100
