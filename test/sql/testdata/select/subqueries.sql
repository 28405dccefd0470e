\postgres
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

SELECT name FROM depts WHERE id IN (SELECT dept FROM staff);
----
elm
oak

# One NULL makes NOT IN unknown for every row that does not match.
SELECT name FROM depts WHERE id NOT IN (SELECT dept FROM staff);

SELECT name FROM staff WHERE dept NOT IN (SELECT id FROM depts);
----
ed

SELECT name FROM staff WHERE dept NOT IN (SELECT id FROM depts WHERE false);
----
ada
bo
cy
di
ed

SELECT name, dept IN (SELECT id FROM depts), pay > ALL (SELECT pay FROM staff WHERE dept = 2), pay < ANY (SELECT pay FROM staff) FROM staff;
----
ada | t | t | NULL
bo | t | f | t
cy | t | f | t
di | NULL | f | t
ed | f | NULL | NULL

SELECT name, (dept, pay) IN (SELECT id, 20 FROM depts), (dept, pay) NOT IN (VALUES (1, 30), (9, 1)) FROM staff;
----
ada | f | f
bo | t | t
cy | t | t
di | f | t
ed | f | NULL

SELECT name FROM staff s WHERE pay NOT IN (SELECT pay FROM staff o WHERE o.dept = s.dept AND o.id <> s.id);
----
ada
bo
cy
di
ed

SELECT name FROM depts d WHERE NOT EXISTS (SELECT FROM staff WHERE dept = d.id) OR name = 'oak';
----
fir
oak

# An aggregate of no rows is still a row.
SELECT name, (SELECT count(*) FROM staff WHERE dept = d.id), (SELECT coalesce(sum(pay), -1) + d.id FROM staff WHERE dept = d.id) FROM depts d;
----
elm | 1 | 22
fir | 0 | 2
oak | 2 | 51

SELECT name, (SELECT count(*) FROM staff WHERE dept = d.id HAVING count(*) <> 1), EXISTS (SELECT max(pay) FROM staff WHERE dept = d.id) FROM depts d;
----
elm | NULL | t
fir | 0 | t
oak | 2 | t

SELECT name, (SELECT count(*) FROM staff o WHERE o.pay > s.pay), (SELECT name FROM depts WHERE id = s.dept) FROM staff s;
----
ada | 0 | oak
bo | 1 | oak
cy | 1 | elm
di | 3 | NULL
ed | 0 | NULL

\sorted
SELECT name, ARRAY(SELECT name FROM staff WHERE dept = d.id ORDER BY pay) FROM depts d;
----
elm | {cy}
fir | {}
oak | {bo,ada}

SELECT dept, (SELECT name FROM depts WHERE id = dept), count(*) FROM staff GROUP BY dept HAVING count(*) >= (SELECT min(id) FROM depts);
----
1 | oak | 2
2 | elm | 1
9 | NULL | 1
NULL | NULL | 1

SELECT name FROM depts d WHERE EXISTS (SELECT FROM staff s WHERE dept = d.id AND EXISTS (SELECT FROM staff o WHERE o.pay = s.pay AND o.dept <> d.id));
----
elm
oak

SELECT name, (WITH mine AS (SELECT pay FROM staff WHERE dept = d.id) SELECT (SELECT max(pay) FROM mine) - min(pay) FROM mine) FROM depts d;
----
elm | 0
fir | NULL
oak | 10

SELECT name, CASE WHEN id > 1 THEN (SELECT name FROM staff WHERE dept = d.id) END FROM depts d;
----
elm | cy
fir | NULL
oak | NULL

SELECT (SELECT name FROM staff WHERE dept = d.id) FROM depts d;
----
ERROR 21000: more than one row returned by a subquery used as an expression

\sorted
SELECT (1, 'oak') = (SELECT id, name FROM depts ORDER BY id LIMIT 1);
----
t

# A WITH query is computed once, and so is the operand of CASE.
WITH r AS (SELECT random() AS x FROM depts) SELECT count(*) FROM r a JOIN r b USING (x);
----
3

SELECT count(*), count(DISTINCT side) FROM (SELECT CASE floor(random() * 2) WHEN 0 THEN 'heads' WHEN 1 THEN 'tails' END AS side FROM generate_series(1, 200)) t WHERE side IS NOT NULL;
----
200 | 2
