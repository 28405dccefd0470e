CREATE TABLE parts (id int PRIMARY KEY, bin text, n int, huge numeric);
CREATE MATERIALIZED VIEW shares AS SELECT bin, 100 / sum(n) AS share FROM parts GROUP BY bin;

INSERT INTO parts VALUES (1, 'a', 4, 9e37), (2, 'b', 5, 0);
FLUSH;
SELECT * FROM shares;
----
a | 25
b | 20

# While a group's row fails, the sink has no row for it.
INSERT INTO parts VALUES (3, 'a', -4, 0);
FLUSH;
SELECT * FROM shares;
----
b | 20

# The failing row's retraction is not rejected again.
DELETE FROM parts WHERE id = 3;
FLUSH;
SELECT * FROM shares;
----
a | 25
b | 20

SELECT query, reason, detail FROM freshet.rejects;
----
shares | error | division by zero

# An aggregate that overflows stops its query, at the last good batch.
CREATE MATERIALIZED VIEW total AS SELECT sum(huge) AS huge FROM parts;
FLUSH;
INSERT INTO parts VALUES (4, 'c', 1, 9e37);

\code
FLUSH total;
----
ERROR 22003

SELECT * FROM total;
----
90000000000000000000000000000000000000
