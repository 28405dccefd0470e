\postgres

CREATE TABLE t (a int);
INSERT INTO t VALUES (1), (2);
CREATE VIEW small (x) AS SELECT * FROM t WHERE a < 2;
CREATE VIEW outer_view AS SELECT * FROM small;

# A star means the columns that there were.
ALTER TABLE t ADD COLUMN b int DEFAULT 7;
SELECT * FROM outer_view;
----
1

CREATE OR REPLACE VIEW small AS SELECT a AS x, b FROM t WHERE a > 1;
SELECT * FROM outer_view;
SELECT * FROM small;
----
2
2 | 7

ALTER TABLE t RENAME TO u;
ALTER VIEW small RENAME TO large;
CREATE OR REPLACE VIEW large AS SELECT a AS x, b FROM u;
SELECT * FROM outer_view;
----
1
2

DROP TABLE u;
----
ERROR 2BP01: cannot drop table "u" because other objects depend on it
DETAIL: view "large" depends on table "u"\nview "outer_view" depends on view "large"
HINT: Use DROP ... CASCADE to drop the dependent objects too.

\notices
DROP TABLE u CASCADE;
DROP VIEW IF EXISTS large;
----
NOTICE: drop cascades to 2 other objects
DETAIL: drop cascades to view "large"\ndrop cascades to view "outer_view"
NOTICE: view "large" does not exist, skipping
