CREATE STREAM s (k text, v int);
CREATE MATERIALIZED VIEW totals AS SELECT k, max(v) FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 1), ('a', 5), ('b', 2);
FLUSH;

SELECT reads, state_rows FROM freshet.queries;
----
{s} | 2

SELECT kind, rows_in, rows_out, state_rows FROM freshet.operators WHERE state_rows > 0;
----
Aggregate | 3 | 2 | 2

SELECT part, entry FROM query_state('totals');
----
groups | ["a", 2, 5]
groups | ["b", 1, 2]

# State holds the input's values, so reading it takes the right to read the input.
\code
CREATE ROLE viewer;
GRANT SELECT ON totals TO viewer;
SET ROLE viewer;
SELECT * FROM query_state('totals');
RESET ROLE;
----
ERROR 42501

# A connector's error never quotes a secret.
CREATE SECRET place AS '../hunter2';
CREATE STREAM f (a int) WITH (connector = 'file', path = 'in', format = 'csv', encoding = SECRET place);
----
ERROR 22023: invalid value for option "encoding": "<secret place>"
HINT: Use a name such as 'utf-8', 'utf-16le', 'windows-1252', 'iso-8859-2' or 'shift_jis'.
