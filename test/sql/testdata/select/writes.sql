\postgres
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

INSERT INTO depts (name, id) SELECT name, id + 10 FROM staff WHERE dept = 1 RETURNING id, upper(name);
----
11 | ADA
12 | BO

INSERT INTO depts AS d VALUES (1, 'ash'), (2, 'yew'), (4, DEFAULT) ON CONFLICT (id) DO UPDATE SET name = d.name || excluded.name WHERE d.id = 1 RETURNING *;
----
1 | oakash
4 | NULL

INSERT INTO depts VALUES (1, 'box') ON CONFLICT DO NOTHING RETURNING *;

UPDATE staff SET pay = pay + 1, dept = (SELECT min(id) FROM depts WHERE id > dept) WHERE id = 2 RETURNING *;
----
2 | bo | 2 | 21

# A row that joins several others changes once.
UPDATE depts d SET name = d.name || '!' FROM staff s WHERE s.dept = d.id RETURNING d.name;
----
elm!
oakash!

CREATE TABLE marks (n int);

INSERT INTO marks VALUES (1), (2), (2), (7);

DELETE FROM marks USING staff WHERE dept = n RETURNING n;
----
1
2
2

DELETE FROM staff WHERE dept NOT IN (SELECT id FROM depts) RETURNING name;
----
ed

SELECT * FROM marks;
----
7

INSERT INTO depts VALUES (generate_series(20, 21), 'new') RETURNING *;
----
20 | new
21 | new
