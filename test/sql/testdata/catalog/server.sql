\postgres

SELECT name, abbrev, utc_offset, is_dst FROM pg_timezone_names WHERE name IN ('Asia/Kolkata', 'Pacific/Honolulu');
----
Asia/Kolkata | IST | 05:30:00 | f
Pacific/Honolulu | HST | -10:00:00 | f

CREATE TABLE t (k int);
SELECT attname, n_distinct FROM pg_stats WHERE tablename = 't';

SELECT pg_try_advisory_lock(4294967298), pg_try_advisory_lock_shared(3, 4);
----
t | t

\on other
\send
SELECT pg_advisory_lock(3, 4)::text;

\retry
SELECT classid, objid, objsubid, mode, granted, pid = pg_backend_pid() FROM pg_locks WHERE locktype = 'advisory';
----
1 | 2 | 1 | ExclusiveLock | t | t
3 | 4 | 2 | ExclusiveLock | f | f
3 | 4 | 2 | ShareLock | t | t

BEGIN;
INSERT INTO t VALUES (1);
SELECT mode FROM pg_locks WHERE relation = 't'::regclass;
COMMIT;
----
RowExclusiveLock
