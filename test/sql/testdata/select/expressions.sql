\postgres
CREATE TABLE depts (id int PRIMARY KEY, name text);
CREATE TABLE staff (id int PRIMARY KEY, name text NOT NULL, dept int, pay int);
INSERT INTO depts VALUES (1, 'oak'), (2, 'elm'), (3, 'fir');
INSERT INTO staff VALUES (1, 'ada', 1, 30), (2, 'bo', 1, 20), (3, 'cy', 2, 20), (4, 'di', NULL, 10), (5, 'ed', 9, NULL);

SELECT name, pay IN (10, 30), pay NOT IN (10, NULL), pay BETWEEN 15 AND 25, dept IS DISTINCT FROM 1, (pay > 15) IS NOT TRUE FROM staff;
----
ada | t | NULL | f | f | f
bo | f | NULL | t | f | f
cy | f | NULL | t | t | f
di | t | f | f | t | t
ed | NULL | NULL | NULL | t | t

SELECT name FROM staff WHERE (pay, id) > (20, 2) OR (dept, pay) IS NULL;
----
ada
cy

SELECT name FROM staff WHERE NOT (pay < 20 OR dept <> 1);
----
ada
bo

SELECT name FROM staff WHERE name LIKE ANY (ARRAY['a%', '_y']) AND id <> ALL ('{3,4}');
----
ada

SELECT id, CASE WHEN id > 1 THEN 6 / (id - 1) END FROM depts;
----
1 | NULL
2 | 6
3 | 3

SELECT CASE dept WHEN 1 THEN 'one' WHEN 2 THEN 'two' END, nullif(pay, 20), greatest(id, dept, 2.5) FROM staff;
----
NULL | 10 | 4
NULL | NULL | 9
one | 30 | 2.5
one | NULL | 2.5
two | NULL | 3

SELECT d, (d).name, row_to_json(d), ROW(d.*, 0) FROM depts d WHERE id = 1;
----
(1,oak) | oak | {"id":1,"name":"oak"} | (1,oak,0)

SELECT (ARRAY[1, 2, 3])[2], (ARRAY[1, 2, 3])[2:], (ARRAY[1, 2, 3])[:1], ARRAY[]::text[], ('{"a": [5, 6]}'::jsonb)['a'][1];
----
2 | {2,3} | {1} | {} | 6

SELECT 'abcdef'::varchar(3), '1.255'::numeric(4, 2), INTERVAL '5' MINUTE, make_interval(days => 2, mins => 1);
----
abc | 1.26 | 00:05:00 | 2 days 00:01:00

SELECT name FROM depts WHERE name OPERATOR(pg_catalog.~) '^(oak)$' COLLATE pg_catalog.default;
----
oak

# Set-returning functions advance in lockstep.
SELECT unnest(ARRAY['a', 'b', 'c']), generate_series(1, 2) * 10;
----
a | 10
b | 20
c | NULL

SELECT id, generate_series(1, generate_series(1, id)) FROM depts WHERE id < 3;
----
1 | 1
2 | 1
2 | 1
2 | 2

SELECT count(*), generate_series(1, 2) FROM depts ORDER BY 2 DESC LIMIT 1;
----
3 | 2

\header
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['x']) WITH ORDINALITY AS t(n, letter);
----
n integer | letter text | ordinality bigint
1 | x | 1
2 | NULL | 2

\header
SELECT e, g, u FROM jsonb_array_elements('[1]') e, generate_series(1, 1) g, upper('a') u;
----
e jsonb | g integer | u text
1 | 1 | A

SELECT (k).x, (k).n FROM (SELECT information_schema._pg_expandarray(ARRAY['p', 'q']) AS k) t;
----
p | 1
q | 2

SELECT (jsonb_each_text('{"a": 1, "b": null}')).*;
----
a | 1
b | NULL

SELECT 'depts'::regclass, 'int4'::regtype, current_user = session_user;
----
depts | integer | t

CREATE VIEW paid (who, amount) AS SELECT name, pay * 2 FROM staff WHERE pay IS NOT NULL;

SELECT who FROM paid WHERE amount > (SELECT avg(amount) FROM paid);
----
ada

PREPARE pick AS SELECT name FROM staff WHERE dept = $1 AND name <> $2 ORDER BY id LIMIT $3;

EXECUTE pick (1, 'ada', 5);
----
bo
