\postgres
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

\sorted
SELECT dept, count(*), count(pay), sum(pay) FILTER (WHERE pay > 15), string_agg(name, '+' ORDER BY name DESC) FROM staff GROUP BY 1;
----
1 | 2 | 2 | 50 | bo+ada
2 | 1 | 1 | 20 | cy
9 | 1 | 0 | NULL | ed
NULL | 1 | 1 | NULL | di

SELECT pay / 20 AS band, pay / 20 + count(DISTINCT dept) FROM staff GROUP BY band HAVING min(id) < 5 ORDER BY max(name) DESC;
----
0 | 0
1 | 3

SELECT count(*), max(pay) FROM staff WHERE false;
----
0 | NULL

SELECT 'once' FROM staff HAVING true;
----
once

SELECT count(*) FROM staff WHERE false GROUP BY 1 + 1;

SELECT d.name, count(s.id) FROM depts d LEFT JOIN staff s ON s.dept = d.id GROUP BY d.id;
----
elm | 1
fir | 0
oak | 2

SELECT DISTINCT pay FROM staff ORDER BY pay DESC;
----
NULL
30
20
10

SELECT DISTINCT ON (dept) dept, name FROM staff ORDER BY dept NULLS FIRST, pay;
----
NULL | di
1 | bo
2 | cy
9 | ed

SELECT name FROM staff ORDER BY -pay NULLS FIRST, name DESC LIMIT 3 OFFSET 1;
----
ada
cy
bo

SELECT pay FROM staff ORDER BY pay OFFSET 1 FETCH FIRST 1 ROW WITH TIES;
----
20
20

SELECT name FROM staff ORDER BY id LIMIT (SELECT count(*) - 1 FROM depts);
----
ada
bo

SELECT pay FROM staff UNION SELECT id * 10 FROM depts UNION ALL SELECT '10' ORDER BY 1;
----
10
10
20
30
NULL

SELECT dept FROM staff INTERSECT SELECT nullif(id, 3) FROM depts;
----
1
2
NULL

SELECT dept FROM staff EXCEPT SELECT id FROM depts;
----
9
NULL

SELECT dept FROM staff EXCEPT ALL SELECT id FROM depts;
----
1
9
NULL

SELECT pay FROM staff INTERSECT ALL VALUES (20), (20), (20), (NULL);
----
20
20
NULL

(SELECT name FROM staff ORDER BY pay LIMIT 1) UNION ALL (SELECT name FROM depts ORDER BY name LIMIT 1) ORDER BY name DESC;
----
elm
di

VALUES (1, 'a'), (2.5, NULL) ORDER BY -column1;
----
2.5 | NULL
1 | a

\sorted
SELECT name, rank() OVER (ORDER BY pay), sum(pay) OVER (ORDER BY pay), lag(name) OVER (PARTITION BY dept ORDER BY id), count(*) OVER () FROM staff;
----
ada | 4 | 80 | NULL | 5
bo | 2 | 50 | ada | 5
cy | 2 | 50 | NULL | 5
di | 1 | 10 | NULL | 5
ed | 5 | 80 | NULL | 5

\sorted
SELECT name, sum(pay) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY pay DESC RANGE 10 PRECEDING) FROM staff;
----
ada | 50 | 1
bo | 70 | 3
cy | 50 | 3
di | 30 | 3
ed | 10 | 1

SELECT dept, sum(sum(pay)) OVER (ORDER BY dept) FROM staff GROUP BY dept ORDER BY row_number() OVER (ORDER BY dept DESC);
----
NULL | 80
9 | 70
2 | 70
1 | 50

\sorted
SELECT name, r FROM (SELECT name, dense_rank() OVER (ORDER BY pay) AS r FROM staff) t WHERE r = 2;
----
bo | 2
cy | 2

\sorted
SELECT name, n FROM (SELECT name, pay, row_number() OVER (ORDER BY id) AS n FROM staff) t WHERE pay = 20;
----
bo | 2
cy | 3

SELECT unnest(ARRAY[dept, 1]) AS n, count(*), generate_series(1, 1) FROM staff GROUP BY n;
----
1 | 7 | 1
2 | 1 | 1
9 | 1 | 1
NULL | 1 | 1

# An aggregate belongs to the innermost query whose columns it reads.
SELECT dept, (SELECT name FROM depts WHERE id = count(s.id)) FROM staff s GROUP BY dept;
----
1 | elm
2 | oak
9 | oak
NULL | oak
