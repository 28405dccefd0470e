# Every type comes back from the log as it went in.
\postgres

CREATE TABLE everything (id int PRIMARY KEY, b bool, s smallint, l bigint, r real, d float8, n numeric, m numeric(6,2),
  t text, v varchar(3), c char(3), y bytea, u uuid, j jsonb, a text[],
  day date, clock time, ts timestamp, tz timestamptz, span interval);
INSERT INTO everything VALUES
  (1, true, -32768, 9007199254740993, 0.1, 1e100, 1.50, 2.345, 'é', 'abc', 'a', '\x00ff', 'A0EEBC999C0B4EF8BB6D6BB9BD380A11',
   '{"b":1.0,"a":[]}', '{"a b",NULL}', '0044-03-15 BC', '24:00', 'infinity', '2026-01-01 01:00+01', '-1 year 2 days 00:00:00.5');
INSERT INTO everything (id, d, n, t) VALUES (2, 'NaN', '-Infinity', '');

\kill
SELECT id, b, s, l, r, d, n, m, t FROM everything;
SELECT v, c, y, u, j, a FROM everything WHERE id = 1;
SELECT day, clock, ts, tz, span FROM everything WHERE id = 1;
----
1 | t | -32768 | 9007199254740993 | 0.1 | 1e+100 | 1.50 | 2.35 | é
2 | NULL | NULL | NULL | NULL | NaN | -Infinity | NULL | ''
abc | a   | \x00ff | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | {"a": [], "b": 1.0} | {"a b",NULL}
0044-03-15 BC | 24:00:00 | infinity | 2026-01-01 00:00:00+00 | -1 years +2 days 00:00:00.5

SET TimeZone = 'Asia/Kolkata';
SELECT tz FROM everything WHERE id = 1;
----
2026-01-01 05:30:00+05:30

\code
INSERT INTO everything (id, v) VALUES (3, 'abcd');
INSERT INTO everything (id, m) VALUES (3, 10000);
INSERT INTO everything (id, s) VALUES (3, 32768);
INSERT INTO everything (id, day) VALUES (3, '2026-02-30');
----
ERROR 22001
ERROR 22003
ERROR 22003
ERROR 22008

# Values that are equal but print differently make one group.
CREATE STREAM pairs (n numeric, f float8, span interval);
CREATE MATERIALIZED VIEW groups AS SELECT n, f, span, count(*) AS members FROM pairs GROUP BY n, f, span;
COPY pairs FROM STDIN (FORMAT csv);
1.5,0,1 day
1.50,-0,24 hours
\.
FLUSH;
SELECT members FROM groups;
----
2
