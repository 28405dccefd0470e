\postgres

CREATE TABLE calls (id int PRIMARY KEY, api text, ms int, took interval, fee numeric);
CREATE MATERIALIZED VIEW latency AS
  SELECT api, percentile_cont(0.5) WITHIN GROUP (ORDER BY ms) AS median, percentile_disc(0.9) WITHIN GROUP (ORDER BY ms) AS p90,
    mode() WITHIN GROUP (ORDER BY ms), percentile_cont(0.25) WITHIN GROUP (ORDER BY took) AS quick
  FROM calls GROUP BY api;

INSERT INTO calls VALUES (1, 'a', 10, '1 day', 1.0), (2, 'a', 20, '1 month', 1.00), (3, 'a', 20, '1 s', 0.5), (4, 'a', 75, NULL, 2),
  (5, 'a', NULL, '2 days', NULL), (6, 'b', NULL, NULL, NULL);
FLUSH;
SELECT * FROM latency;
----
a | 20 | 75 | 20 | 18:00:00.25
b | NULL | NULL | NULL | NULL

\restart
DELETE FROM calls WHERE id = 3;
INSERT INTO calls VALUES (7, 'a', 11, '1 hour', 0.5), (8, 'b', 3, '1 ms', 3);
FLUSH;
SELECT * FROM latency;
----
a | 15.5 | 75 | 10 | 18:15:00
b | 3 | 3 | 3 | 00:00:00.001

SELECT percentile_cont(ARRAY[0, 0.3, NULL, 1]) WITHIN GROUP (ORDER BY ms DESC), percentile_disc(ARRAY[0, 0.5, 1]) WITHIN GROUP (ORDER BY api),
  percentile_cont(NULL::float8) WITHIN GROUP (ORDER BY ms), mode() WITHIN GROUP (ORDER BY ms DESC) FILTER (WHERE api = 'a'),
  mode() WITHIN GROUP (ORDER BY fee) = 1
FROM calls;
----
{75,18.2,NULL,3} | {a,a,b} | NULL | 75 | t

\code
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY ms) FROM calls WHERE false;
SELECT percentile_disc(ARRAY[0.5, -1]) WITHIN GROUP (ORDER BY ms) FROM calls;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY api) FROM calls;
SELECT percentile_cont(0.5, ms) FROM calls;
SELECT mode() WITHIN GROUP (ORDER BY ms) OVER () FROM calls;
SELECT mode() WITHIN GROUP (ORDER BY ms, id) FROM calls;
----
ERROR 22003
ERROR 22003
ERROR 42883
ERROR 42809
ERROR 0A000
ERROR 42883

\freshet
SELECT percentile_disc(fee) WITHIN GROUP (ORDER BY ms) FROM calls GROUP BY fee;
----
ERROR 0A000: a fraction of percentile_disc that is not a constant is not supported
HINT: For several, give an array.
