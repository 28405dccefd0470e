\postgres

CREATE TABLE accounts (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  n bigserial,
  email text UNIQUE,
  balance numeric(6, 2) NOT NULL DEFAULT 10 CHECK (balance >= 0));

INSERT INTO accounts (email) VALUES ('a'), (NULL), (NULL) RETURNING *;
----
1 | 1 | a | 10.00
2 | 2 | NULL | 10.00
3 | 3 | NULL | 10.00

\code
INSERT INTO accounts (email) VALUES ('a');
INSERT INTO accounts (balance) VALUES (-1);
INSERT INTO accounts (balance) VALUES (NULL);
INSERT INTO accounts (id) VALUES (9);
UPDATE accounts SET email = 'b';
----
ERROR 23505
ERROR 23514
ERROR 23502
ERROR 428C9
ERROR 23505

# Old rows take the default that the column was added with.
ALTER TABLE accounts ADD COLUMN tier text NOT NULL DEFAULT 'basic', ADD COLUMN note text, ADD COLUMN since timestamptz DEFAULT now();
ALTER TABLE accounts ALTER tier SET DEFAULT 'gold';
INSERT INTO accounts (email) VALUES ('z');
SELECT email, tier, note, since IS NULL FROM accounts;
----
NULL | basic | NULL | f
NULL | basic | NULL | f
a | basic | NULL | f
z | gold | NULL | f

# Stored rows are held to a new constraint.
\code
ALTER TABLE accounts ADD COLUMN code int NOT NULL;
ALTER TABLE accounts ADD CHECK (tier = 'gold');
ALTER TABLE accounts ADD UNIQUE (tier);
CREATE UNIQUE INDEX ON accounts (balance);
ALTER TABLE accounts ALTER email SET NOT NULL;
----
ERROR 23502
ERROR 23514
ERROR 23505
ERROR 23505
ERROR 23502

ALTER TABLE accounts DROP CONSTRAINT accounts_email_key;
ALTER TABLE accounts RENAME balance TO funds;
UPDATE accounts SET email = 'same' RETURNING funds;
----
10.00
10.00
10.00
10.00

CREATE TABLE bag (k int, v text);
INSERT INTO bag VALUES (1, 'a'), (1, 'b'), (NULL, 'c');
CREATE MATERIALIZED VIEW letters AS SELECT v FROM bag;

\code
DELETE FROM bag WHERE v = 'c';
ALTER TABLE bag ADD PRIMARY KEY (k);
UPDATE bag SET k = NULL WHERE v = 'b';
ALTER TABLE bag ADD PRIMARY KEY (k);
----
ERROR 23505
ERROR 23502

UPDATE bag SET k = 2 WHERE v = 'b';
ALTER TABLE bag ADD PRIMARY KEY (k);
INSERT INTO bag VALUES (1, 'x') ON CONFLICT (k) DO UPDATE SET v = excluded.v;
FLUSH;
SELECT * FROM letters;
SELECT v FROM bag WHERE k = 2;
----
b
x
b

\freshet
\kill

SELECT * FROM bag;
----
1 | x
2 | b

\code
INSERT INTO bag VALUES (2, 'again');
----
ERROR 23505

CREATE TABLE loose (k int PRIMARY KEY);
INSERT INTO loose VALUES (1);
ALTER TABLE loose DROP CONSTRAINT loose_pkey;
INSERT INTO loose VALUES (1);
SELECT * FROM loose;
----
1
1
