\postgres
# Joins follow both sides.
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

CREATE MATERIALIZED VIEW inner_join AS
  SELECT s.name, d.name AS dept FROM staff s, depts d WHERE d.id = s.dept;
CREATE MATERIALIZED VIEW left_join AS
  SELECT s.id, d.name FROM staff s LEFT JOIN depts d ON d.id = s.dept AND s.pay > 15;
CREATE MATERIALIZED VIEW right_join AS
  SELECT d.id, count(s.id) FROM staff s RIGHT JOIN depts d ON d.id = s.dept GROUP BY d.id;
CREATE MATERIALIZED VIEW full_join AS
  SELECT id, name, n FROM depts FULL JOIN (SELECT dept AS id, count(*) AS n FROM staff GROUP BY 1) s USING (id);
CREATE MATERIALIZED VIEW unequal AS
  SELECT a.id, b.id AS other FROM staff a JOIN staff b ON a.pay > b.pay + 10;
CREATE MATERIALIZED VIEW lateral_top AS
  SELECT d.id, s.name FROM depts d LEFT JOIN LATERAL (SELECT name FROM staff WHERE dept = d.id ORDER BY pay LIMIT 1) s ON true;
CREATE MATERIALIZED VIEW lateral_series AS
  SELECT s.id, n FROM staff s LEFT JOIN generate_series(2, s.pay / 10) n ON n <> 3;

FLUSH;

SELECT * FROM inner_join;
----
ada | oak
bo | oak
cy | elm

SELECT * FROM left_join;
----
1 | oak
2 | oak
3 | elm
4 | NULL
5 | NULL

SELECT * FROM right_join;
----
1 | 2
2 | 1
3 | 0

SELECT * FROM full_join;
----
1 | oak | 2
2 | elm | 1
3 | fir | NULL
9 | NULL | 1
NULL | NULL | 1

SELECT * FROM unequal;
----
1 | 4

SELECT * FROM lateral_top;
----
1 | bo
2 | cy
3 | NULL

SELECT * FROM lateral_series;
----
1 | 2
2 | 2
3 | 2
4 | NULL
5 | NULL

# Rows move between groups, and one department goes.
UPDATE staff SET dept = 3, pay = 40 WHERE id = 1;
UPDATE staff SET dept = 2 WHERE id = 4;
DELETE FROM depts WHERE id = 1;
INSERT INTO depts VALUES (9, 'yew');
FLUSH;

SELECT * FROM inner_join;
----
ada | fir
cy | elm
di | elm
ed | yew

SELECT * FROM left_join;
----
1 | fir
2 | NULL
3 | elm
4 | NULL
5 | NULL

SELECT * FROM right_join;
----
2 | 2
3 | 1
9 | 1

SELECT * FROM full_join;
----
1 | NULL | 1
2 | elm | 2
3 | fir | 1
9 | yew | 1

SELECT * FROM unequal;
----
1 | 2
1 | 3
1 | 4

SELECT * FROM lateral_top;
----
2 | di
3 | ada
9 | ed

SELECT * FROM lateral_series;
----
1 | 2
1 | 4
2 | 2
3 | 2
4 | NULL
5 | NULL

# After a crash, a NULL comes back and a table empties.
\kill
INSERT INTO staff VALUES (6, 'flo', NULL, 20);
DELETE FROM staff WHERE id IN (1, 3);
DELETE FROM depts;
FLUSH;

SELECT * FROM inner_join;

SELECT * FROM left_join;
----
2 | NULL
4 | NULL
5 | NULL
6 | NULL

SELECT * FROM right_join;

SELECT * FROM full_join;
----
1 | NULL | 1
2 | NULL | 1
9 | NULL | 1
NULL | NULL | 1

SELECT * FROM unequal;

SELECT * FROM lateral_top;

SELECT * FROM lateral_series;
----
2 | 2
4 | NULL
5 | NULL
6 | 2
