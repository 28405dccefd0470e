\postgres
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

SELECT s.name, d.name FROM staff s, depts d WHERE d.id = s.dept;
----
ada | oak
bo | oak
cy | elm

# ON decides what matches, and WHERE what is kept.
SELECT s.name, d.name FROM staff s LEFT JOIN depts d ON d.id = s.dept AND s.pay > 25;
----
ada | oak
bo | NULL
cy | NULL
di | NULL
ed | NULL

SELECT s.name, d.name FROM staff s LEFT JOIN depts d ON d.id = s.dept WHERE d.name <> 'oak';
----
cy | elm

SELECT s.name FROM staff s LEFT JOIN depts d ON d.id = s.dept WHERE coalesce(d.name, 'none') = 'none';
----
di
ed

SELECT s.name, d.name FROM staff s RIGHT JOIN depts d ON d.id = s.dept AND d.name = 'elm';
----
NULL | fir
NULL | oak
cy | elm

SELECT s.name, d.name FROM staff s FULL JOIN depts d ON d.id = s.dept AND s.pay < 25;
----
NULL | fir
ada | NULL
bo | oak
cy | elm
di | NULL
ed | NULL

\header
SELECT * FROM (SELECT dept::bigint AS id, pay FROM staff) s FULL JOIN depts USING (id);
----
id bigint | pay integer | name text
1 | 20 | oak
1 | 30 | oak
2 | 20 | elm
3 | NULL | fir
9 | NULL | NULL
NULL | 10 | NULL

SELECT * FROM depts NATURAL JOIN (VALUES (1, 'oak', 'x'), (2, 'ash', 'y')) v(id, name, extra);
----
1 | oak | x

SELECT j.* FROM (depts JOIN (SELECT dept AS id, pay FROM staff) s USING (id)) j;
----
1 | oak | 20
1 | oak | 30
2 | elm | 20

SELECT a.name, b.name FROM staff a JOIN staff b ON a.pay > b.pay + 5 AND a.dept IS NOT DISTINCT FROM b.dept;
----
ada | bo

# The first two relations have no condition between them.
SELECT a.name, b.name, d.name FROM staff a, staff b, depts d WHERE a.dept = d.id AND b.id = d.id + 1;
----
ada | bo | oak
bo | bo | oak
cy | cy | elm

# A constant on the padded side is NULL where nothing matched.
SELECT d.name, one FROM depts d LEFT JOIN (SELECT dept, 1 AS one FROM staff WHERE pay = 20) s ON s.dept = d.id;
----
elm | 1
fir | NULL
oak | 1

\sorted
SELECT d.name, s.name FROM depts d LEFT JOIN LATERAL (SELECT name FROM staff WHERE dept = d.id ORDER BY pay LIMIT 1) s ON true;
----
elm | cy
fir | NULL
oak | bo

SELECT d.name, n FROM depts d, generate_series(2, d.id) n;
----
elm | 2
fir | 2
fir | 3

SELECT d.name, n FROM depts d LEFT JOIN generate_series(1, d.id) n ON n > 1;
----
elm | 2
fir | 2
fir | 3
oak | NULL

SELECT d.id, x.n, y.m FROM depts d, LATERAL (SELECT d.id * 2 AS n) x JOIN LATERAL (SELECT x.n + d.id AS m) y ON y.m > 3;
----
2 | 4 | 6
3 | 6 | 9

SELECT d.name, s.name FROM depts d LEFT JOIN staff s ON s.dept = d.id AND s.pay = (SELECT max(pay) FROM staff WHERE dept = d.id);
----
elm | cy
fir | NULL
oak | ada

\code
SELECT 1 FROM depts d RIGHT JOIN LATERAL (SELECT d.id) x ON true;
----
ERROR 42P10

# What is nested inside a LATERAL item sees the same rows.
SELECT d.name, n FROM depts d, LATERAL (SELECT * FROM (SELECT count(*) AS n FROM staff WHERE dept = d.id) inside) s;
----
elm | 1
fir | 0
oak | 2

# The whole row of an unmatched side is NULL, not a row of NULLs.
SELECT d.name, count(s), count(s.*), json_agg(s) FILTER (WHERE s IS NULL) FROM depts d LEFT JOIN (SELECT dept FROM staff) s ON s.dept = d.id GROUP BY d.id;
----
elm | 1 | 1 | NULL
fir | 0 | 0 | [null]
oak | 2 | 2 | NULL

SELECT d.id, e, (e).key FROM depts d LEFT JOIN jsonb_each(CASE d.id WHEN 1 THEN '{"a": 1}'::jsonb END) e ON true;
----
1 | (a,1) | a
2 | NULL | NULL
3 | NULL | NULL
