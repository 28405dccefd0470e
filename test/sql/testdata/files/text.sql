# JSON numbers never pass through a float.
\file money/a.json
{"id":9007199254740993,"amt":1234567890123456.70}

CREATE STREAM money (id bigint, amt numeric(20,2)) WITH (connector = 'file', path = 'money', format = 'json');
SELECT *, _file FROM money;
----
9007199254740993 | 1234567890123456.70 | money/a.json

# In CSV only an unquoted empty field is NULL.
\file edges/a.csv.gz
1,""
2,
3,end

CREATE STREAM edges (n int, s text) WITH (connector = 'file', path = 'edges', format = 'csv', header = false);
SELECT * FROM edges;
----
1 | ''
2 | NULL
3 | end

# Each bad record is kept with its place and its bytes, and the rest go on.
\file clicks/a.json
{"ts":"2026-01-01 10:00:10"}
{"ts":[1]}
{"ts":null}
{"ts":
{"ts":"2026-01-01 10:00:20"}
{"ts":"2026-01-01 10:02:00"}

CREATE STREAM clicks (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds') WITH (connector = 'file', path = 'clicks', format = 'json');
CREATE SINK per_minute (minute timestamp, n bigint);
INSERT INTO per_minute SELECT window_start, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start;
FLUSH;
SELECT * FROM per_minute;
----
2026-01-01 10:00:00 | 2

SELECT reason, position, raw FROM freshet.rejects;
----
decode | clicks/a.json, line 2 | {"ts":[1]}
decode | clicks/a.json, line 3 | {"ts":null}
decode | clicks/a.json, line 4 | {"ts":

# A spreadsheet's export: the layout is found, but the order of day and month has to be said.
\file sales/a.csv
Sales by day
;;
Sold On;Unit Price;Item
01/02/2026;1.234,50;pen

CREATE STREAM sales (item text, sold_on date, unit_price numeric) WITH (connector = 'file', path = 'sales', format = 'csv');

\code
SELECT item, sold_on FROM sales;
----
ERROR 22007

ALTER STREAM sales SET (date_format = 'DD/MM/YYYY', decimal_separator = ',', thousands_separator = '.');
SELECT * FROM sales;
----
pen | 2026-02-01 | 1234.50

\code
CREATE STREAM outside (n int) WITH (connector = 'file', path = '../data', format = 'csv');
CREATE STREAM absent (n int) WITH (connector = 'file', path = 'absent', format = 'csv');
CREATE STREAM mixed (n int) WITH (connector = 'file', path = 'sales', format = 'json', delimiter = ';');
----
ERROR 42501
ERROR 58P01
ERROR 22023
