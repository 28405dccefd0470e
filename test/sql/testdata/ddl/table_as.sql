\postgres

CREATE STREAM s (k int NOT NULL, name varchar(5));
INSERT INTO s VALUES (1, 'a'), (2, 'b');

\tags
CREATE TABLE snapshot AS SELECT k, name, 'x' AS tag FROM s;
CREATE TABLE IF NOT EXISTS snapshot AS SELECT 1;
----
SELECT 2
CREATE TABLE AS

# It is filled once, and takes no constraints from its query.
INSERT INTO s VALUES (3, 'c');
INSERT INTO snapshot VALUES (NULL);
SELECT * FROM snapshot;
----
1 | a | x
2 | b | x
NULL | NULL | NULL

\code
CREATE TABLE broken AS SELECT 1 / (k - 2) FROM s;
SELECT * FROM broken;
CREATE TABLE broken AS SELECT k, k FROM s;
----
ERROR 22012
ERROR 42P01
ERROR 42701

# The new table does not hide its own input.
CREATE SCHEMA front;
SET search_path = front, public;
CREATE TABLE s AS SELECT * FROM s;
SELECT count(*) FROM front.s;
----
3
