CREATE STREAM s (k text, v int);
INSERT INTO s VALUES ('a', 1), ('b', 2);
CREATE MATERIALIZED VIEW sums AS SELECT k, sum(v) FROM s GROUP BY k HAVING sum(v) > 0;
CREATE MATERIALIZED VIEW best WITH (mode = 'complete') AS SELECT k, v FROM s ORDER BY v DESC LIMIT 2;
FLUSH;

# The snapshot is one batch, and then each change is an upsert or a delete.
\on reader
BEGIN;
DECLARE c CURSOR FOR SUBSCRIBE sums WITH (progress = true);
FETCH 10 FROM c;
----
1 | upsert | a | 1
1 | upsert | b | 2
1 | commit | NULL | NULL

INSERT INTO s VALUES ('a', 4), ('b', -2);
FLUSH;

\on reader
FETCH 10 FROM c;
COMMIT;
----
2 | upsert | a | 5
2 | delete | b | 2
2 | commit | NULL | NULL

# A subscriber resumes after a crash with no gap and no repeat.
\kill
INSERT INTO s VALUES ('c', 9);
FLUSH;
BEGIN;
DECLARE c CURSOR FOR SUBSCRIBE sums WITH (since = 1);
FETCH 10 FROM c;
COMMIT;
----
2 | upsert | a | 5
2 | delete | b | 2
3 | upsert | c | 9

SUBSCRIBE sums WITH (since = 99);
SUBSCRIBE sums WITH (colour = 'red');
SUBSCRIBE (SELECT 1 FROM s) WITH (since = 1);
----
ERROR 22023: materialized view "sums" has no batch 99; its last is 3
ERROR 22023: unknown option "colour"
HINT: Valid options are: progress, since, snapshot.
ERROR 0A000: since on anything but a stored relation is not supported
HINT: Create a materialized view, and subscribe to that.

# A complete result is replaced whole, and an ad hoc query follows its input.
\on reader2
BEGIN;
DECLARE whole CURSOR FOR SUBSCRIBE best WITH (snapshot = false);
DECLARE adhoc CURSOR FOR SUBSCRIBE (SELECT count(*) FROM s);
FETCH 10 FROM adhoc;
----
1 | upsert | 5

INSERT INTO s VALUES ('d', 7);
FLUSH;

\on reader2
FETCH 10 FROM whole;
FETCH 10 FROM adhoc;
----
4 | truncate | NULL | NULL
4 | insert | c | 9
4 | insert | d | 7
2 | upsert | 6

\on reader2
ROLLBACK;
