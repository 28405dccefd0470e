\postgres
# Subqueries become joins, and keep their meaning for NULL and for no rows.
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

CREATE MATERIALIZED VIEW semi AS
  SELECT name FROM depts WHERE id IN (SELECT dept FROM staff);
CREATE MATERIALIZED VIEW anti AS
  SELECT name FROM staff s WHERE NOT EXISTS (SELECT FROM staff o WHERE o.dept = s.dept AND o.pay > s.pay);
CREATE MATERIALIZED VIEW not_in AS
  SELECT name FROM staff WHERE dept NOT IN (SELECT id FROM depts);
CREATE MATERIALIZED VIEW not_in_nulls AS
  SELECT id FROM staff WHERE id NOT IN (SELECT dept FROM staff);
CREATE MATERIALIZED VIEW as_values AS
  SELECT id, dept IN (SELECT id FROM depts) AS known, pay >= ALL (SELECT pay FROM staff WHERE id < 5) AS top FROM staff;
CREATE MATERIALIZED VIEW scalars AS
  SELECT id, (SELECT name FROM depts WHERE id = dept), (SELECT count(*) FROM staff o WHERE o.pay > s.pay) FROM staff s;
CREATE MATERIALIZED VIEW counts AS
  SELECT id, (SELECT count(*) + d.id FROM staff WHERE dept = d.id) AS n, (SELECT name FROM staff WHERE dept = d.id ORDER BY id LIMIT 1) FROM depts d;
CREATE MATERIALIZED VIEW above_average AS
  SELECT name FROM staff WHERE pay > (SELECT avg(pay) FROM staff);
CREATE MATERIALIZED VIEW nested AS
  SELECT id FROM depts d WHERE EXISTS (SELECT FROM staff s WHERE dept = d.id AND NOT EXISTS (SELECT FROM staff o WHERE o.pay = s.pay AND o.dept <> d.id));

FLUSH;

SELECT * FROM semi;
----
elm
oak

SELECT * FROM anti;
----
ada
cy
di
ed

SELECT * FROM not_in;
----
ed

SELECT * FROM not_in_nulls;

SELECT * FROM as_values;
----
1 | t | t
2 | t | f
3 | t | f
4 | NULL | f
5 | f | NULL

SELECT * FROM scalars;
----
1 | oak | 0
2 | oak | 1
3 | elm | 1
4 | NULL | 3
5 | NULL | 0

SELECT * FROM counts;
----
1 | 3 | ada
2 | 3 | cy
3 | 3 | NULL

SELECT * FROM above_average;
----
ada

SELECT * FROM nested;
----
1

# Rows move between groups, and one department goes.
UPDATE staff SET dept = 3, pay = 40 WHERE id = 1;
UPDATE staff SET dept = 2 WHERE id = 4;
DELETE FROM depts WHERE id = 1;
INSERT INTO depts VALUES (9, 'yew');
FLUSH;

SELECT * FROM semi;
----
elm
fir
yew

SELECT * FROM anti;
----
ada
bo
cy
ed

SELECT * FROM not_in;
----
bo

SELECT * FROM not_in_nulls;
----
4
5

SELECT * FROM as_values;
----
1 | t | t
2 | f | f
3 | t | f
4 | t | f
5 | t | NULL

SELECT * FROM scalars;
----
1 | fir | 0
2 | NULL | 1
3 | elm | 1
4 | elm | 3
5 | yew | 0

SELECT * FROM counts;
----
2 | 4 | cy
3 | 4 | ada
9 | 10 | ed

SELECT * FROM above_average;
----
ada

SELECT * FROM nested;
----
2
3
9

# After a crash, a NULL comes back and a table empties.
\kill
INSERT INTO staff VALUES (6, 'flo', NULL, 20);
DELETE FROM staff WHERE id IN (1, 3);
DELETE FROM depts;
FLUSH;

SELECT * FROM semi;

SELECT * FROM anti;
----
bo
di
ed
flo

SELECT * FROM not_in;
----
bo
di
ed
flo

SELECT * FROM not_in_nulls;

SELECT * FROM as_values;
----
2 | f | t
4 | f | f
5 | f | NULL
6 | f | t

SELECT * FROM scalars;
----
2 | NULL | 0
4 | NULL | 2
5 | NULL | 0
6 | NULL | 0

SELECT * FROM counts;

SELECT * FROM above_average;
----
bo
flo

SELECT * FROM nested;
