\postgres

CREATE TABLE t (id int PRIMARY KEY, big bigint, n numeric(10, 2), f float8, s text, d date);
INSERT INTO t VALUES
  (1, 9223372036854775807, 1.10, 1, 'b', '2024-02-29'), (2, 9223372036854775807, -2.25, 2, 'a', 'infinity'),
  (3, -5, NULL, 4, NULL, NULL), (4, NULL, 1.10, 9, 'b', '1969-12-31');

# A sum of bigints is numeric, and so does not overflow.
SELECT sum(big), avg(big), min(big), sum(n), avg(n), min(d), max(d), max(s) FROM t;
----
18446744073709551609 | 6148914691236517203 | -5 | -0.05 | -0.01666666666666666667 | 1969-12-31 | infinity | b

SELECT var_pop(n), var_samp(n), stddev_pop(n), stddev_samp(id), var_pop(f), stddev(big) FROM t;
----
2.4938888888888889 | 3.7408333333333333 | 1.5792051446499561 | 1.2909944487358056 | 9.5 | 5325116328314171703

SELECT count(*), count(s), sum(n), avg(f), min(s), array_agg(s), string_agg(s, ','), json_agg(s), variance(f) FROM t WHERE false;
----
0 | 0 | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT variance(id), var_pop(id), stddev(f) FROM t WHERE id = 1;
----
NULL | 0 | NULL

SELECT array_agg(s ORDER BY s DESC NULLS LAST, id), array_agg(DISTINCT s), string_agg(s, id::text ORDER BY id), avg(DISTINCT n) FROM t;
----
{b,b,a,NULL} | {a,b,NULL} | b2a4b | -0.57500000000000000000

SELECT json_agg(n ORDER BY id), jsonb_agg(d ORDER BY id), json_object_agg(id, s ORDER BY id) FROM t;
----
[1.10, -2.25, null, 1.10] | ["2024-02-29", "infinity", null, "1969-12-31"] | { "1" : "b", "2" : "a", "3" : null, "4" : "b" }

SELECT s, count(*) FILTER (WHERE f > 1), max(f) FILTER (WHERE n > 0) FROM t GROUP BY s;
----
NULL | 1 | NULL
a | 1 | NULL
b | 1 | 9

# Equal values that are written differently are one group.
SELECT count(*) FROM (VALUES (1.5), (1.50), (2)) AS v (x) GROUP BY x;
----
1
2

SELECT count(DISTINCT x) FROM (VALUES (INTERVAL '1 day'), (INTERVAL '24 hours')) AS v (x);
----
1

\code
SELECT sum(x) FROM (VALUES (1e308::float8), (1e308)) AS v (x);
----
ERROR 22003

\code
SELECT json_object_agg(s, id) FROM t WHERE s IS NULL;
----
ERROR 22023

\freshet
SELECT first(s), last(s), first(id ORDER BY f DESC), last(id ORDER BY s, id), collect_set(s), approx_count_distinct(s), approx_percentile(f, 0.5) FROM t;
----
b | b | 4 | 3 | {a,b} | 2 | 2
