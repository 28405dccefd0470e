\postgres
# Set operations, ranks and window functions follow deletes.
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

CREATE MATERIALIZED VIEW either AS
  SELECT dept FROM staff UNION SELECT id FROM depts;
CREATE MATERIALIZED VIEW shared AS
  SELECT dept FROM staff INTERSECT SELECT id FROM depts;
CREATE MATERIALIZED VIEW missing AS
  SELECT dept FROM staff EXCEPT SELECT id FROM depts;
CREATE MATERIALIZED VIEW surplus AS
  SELECT pay FROM staff EXCEPT ALL SELECT id * 10 FROM depts;
CREATE MATERIALIZED VIEW best AS
  SELECT DISTINCT ON (dept) dept, name FROM staff ORDER BY dept, pay DESC, id;
CREATE MATERIALIZED VIEW runners_up AS
  SELECT name FROM staff ORDER BY pay DESC NULLS LAST, id LIMIT 2 OFFSET 1;
CREATE MATERIALIZED VIEW ranked AS
  SELECT * FROM (SELECT name, rank() OVER (ORDER BY pay) AS r FROM staff) t WHERE r <= 2;
CREATE MATERIALIZED VIEW running AS
  SELECT id, sum(pay) OVER (ORDER BY id), lead(name) OVER (PARTITION BY dept ORDER BY id) FROM staff;
CREATE MATERIALIZED VIEW share AS
  WITH t AS (SELECT dept, sum(pay) AS pay FROM staff GROUP BY 1) SELECT dept, 100 * pay / (SELECT sum(pay)::int FROM t) AS percent FROM t;

FLUSH;

SELECT * FROM either;
----
1
2
3
9
NULL

SELECT * FROM shared;
----
1
2

SELECT * FROM missing;
----
9
NULL

SELECT * FROM surplus;
----
20
NULL

SELECT * FROM best;
----
1 | ada
2 | cy
9 | ed
NULL | di

SELECT * FROM runners_up;
----
bo
cy

SELECT * FROM ranked;
----
bo | 2
cy | 2
di | 1

SELECT * FROM running;
----
1 | 30 | bo
2 | 50 | NULL
3 | 70 | NULL
4 | 80 | NULL
5 | 80 | NULL

SELECT * FROM share;
----
1 | 62
2 | 25
9 | NULL
NULL | 12

# Rows move between groups, and one department goes.
UPDATE staff SET dept = 3, pay = 40 WHERE id = 1;
UPDATE staff SET dept = 2 WHERE id = 4;
DELETE FROM depts WHERE id = 1;
INSERT INTO depts VALUES (9, 'yew');
FLUSH;

SELECT * FROM either;
----
1
2
3
9

SELECT * FROM shared;
----
2
3
9

SELECT * FROM missing;
----
1

SELECT * FROM surplus;
----
10
20
40
NULL

SELECT * FROM best;
----
1 | bo
2 | cy
3 | ada
9 | ed

SELECT * FROM runners_up;
----
bo
cy

SELECT * FROM ranked;
----
bo | 2
cy | 2
di | 1

SELECT * FROM running;
----
1 | 40 | NULL
2 | 60 | NULL
3 | 80 | di
4 | 90 | NULL
5 | 90 | NULL

SELECT * FROM share;
----
1 | 22
2 | 33
3 | 44
9 | NULL

# After a crash, a NULL comes back and a table empties.
\kill
INSERT INTO staff VALUES (6, 'flo', NULL, 20);
DELETE FROM staff WHERE id IN (1, 3);
DELETE FROM depts;
FLUSH;

SELECT * FROM either;
----
1
2
9
NULL

SELECT * FROM shared;

SELECT * FROM missing;
----
1
2
9
NULL

SELECT * FROM surplus;
----
10
20
20
NULL

SELECT * FROM best;
----
1 | bo
2 | di
9 | ed
NULL | flo

SELECT * FROM runners_up;
----
di
flo

SELECT * FROM ranked;
----
bo | 2
di | 1
flo | 2

SELECT * FROM running;
----
2 | 20 | NULL
4 | 30 | NULL
5 | 30 | NULL
6 | 50 | NULL

SELECT * FROM share;
----
1 | 40
2 | 20
9 | NULL
NULL | 40
