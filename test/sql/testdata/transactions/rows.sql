\postgres

CREATE TABLE t (k int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 10);

# A transaction reads its own writes, and a savepoint takes back only the later ones.
\code
BEGIN;
UPDATE t SET v = v + 1;
SAVEPOINT a;
INSERT INTO t VALUES (2, 20);
INSERT INTO t VALUES (1, 0);
ROLLBACK TO a;
INSERT INTO t VALUES (3, 30);
SELECT * FROM t;
----
ERROR 23505
1 | 11
3 | 30

\on other
SELECT * FROM t;
----
1 | 10

# The second writer waits for the first, and loses no update.
\on other
\send
UPDATE t SET v = v + 100 WHERE k = 1;

COMMIT;

\on other
\receive

SELECT * FROM t;
----
1 | 111
3 | 30

\on other
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT sum(v) FROM t;
----
141

UPDATE t SET v = 0 WHERE k = 3;

\on other
\code
SELECT sum(v) FROM t;
UPDATE t SET v = v + 1 WHERE k = 3;
ROLLBACK;
----
141
ERROR 40001

BEGIN;
TRUNCATE t;
INSERT INTO t VALUES (1, 1);
ROLLBACK;
SELECT count(*) FROM t;
----
2

# A lock passes on when its holder goes.
SELECT pg_try_advisory_lock(42);
----
t

\on other
SELECT pg_try_advisory_lock(42);
----
f

\disconnect

\on other
\retry
SELECT pg_try_advisory_lock(42);
----
t
