CREATE STREAM sales (shop text, n int);
CREATE SINK archive (shop text, n int) WITH (connector = 'file', path = 'archive', format = 'json', partition_by = 'shop');
CREATE SINK ranking (shop text, total bigint) WITH (connector = 'file', path = 'ranking', format = 'csv', mode = 'complete');
INSERT INTO archive SELECT * FROM sales;
INSERT INTO ranking SELECT shop, sum(n) AS total FROM sales GROUP BY shop ORDER BY total DESC;
INSERT INTO sales VALUES ('north', 1), ('a, b', 2);
FLUSH;
INSERT INTO sales VALUES ('north', 4);
FLUSH;

\cat archive/shop=north/*.json
----
{"n":1}
{"n":4}

\ordered
\cat ranking/*.csv
----
shop,total
north,5
"a, b",2

\code
CREATE SINK keyed (shop text PRIMARY KEY, n int) WITH (connector = 'file', path = 'keyed', format = 'json');
----
ERROR 42P17
