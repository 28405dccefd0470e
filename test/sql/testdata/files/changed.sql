# A file that changes after it was read stops the query until the change is accepted.
\file trees/a.csv
1,fig

\file trees/b.csv.tmp
9,unfinished

CREATE STREAM trees (n int, name text) WITH (connector = 'file', path = 'trees', format = 'csv', header = false);
CREATE MATERIALIZED VIEW seen AS SELECT * FROM trees;
FLUSH;

\kill

\file trees/a.csv
2,elm

\file trees/c.csv
3,oak

\code
FLUSH;
----
ERROR 55000

SELECT status, error LIKE '%"trees/a.csv" changed after it was read%' FROM freshet.queries;
----
failed | t

RESUME QUERY seen SKIP MISSING;
FLUSH;

\restart

FLUSH;
SELECT * FROM seen;
----
1 | fig
3 | oak
