-- One statement a line. Freshet must answer each as PostgreSQL does.

-- Literals and the types that they take
SELECT 1, 2147483648, 9223372036854775808, -2147483648, 1.0, 1e3, 'a', NULL, true
SELECT 1 + 2.5, 1::int2 + 1::int8, 1::float4 * 2, 1::float4 + 1::float4, 7 / 2, 7 / 2.0, -7 % 3, 2 ^ 10, 2.0 ^ 10
SELECT '1' + 1, '1.5' + 1.0, 't' AND true, '2024-01-01' < date '2024-06-01', 0.1::float4 = 0.1
SELECT 'a' + 1
SELECT '1' + '1'
SELECT date '2024-01-31' + 1, date '2024-01-31' + interval '1 month', timestamp '2024-01-01' - date '2023-12-25', 2 * interval '1 day'
SELECT date('2024-02-29'), interval '5' minute, interval '1-2' year to month, 'epoch'::timestamptz
SELECT 'a'::char(3) = 'a', 'a'::char(3) || 'b', 'a '::varchar = 'a', 'abc'::varchar(2), 'a'::name = 'a'::text
SELECT 1 || 'a', 'a' || true, 'a' || 1.50 || date '2024-01-01', NULL || 'a'

-- Conditionals
SELECT x, CASE WHEN x = 0 THEN 0 WHEN x < 0 THEN -1.5 ELSE 10 / x END, CASE x WHEN 2 THEN 'two' END FROM (VALUES (0), (2), (-1), (NULL)) t (x)
SELECT x <> 0 AND 10 / x > 1, x = 0 OR 10 / x > 1, NOT x > 0, coalesce(x, 10 / (x - x), 3) FROM (VALUES (0), (2), (NULL)) t (x)
SELECT a AND b, a OR b, a IS TRUE, a IS NOT FALSE, a IS UNKNOWN, a IS DISTINCT FROM b FROM (VALUES (true), (false), (NULL)) x (a), (VALUES (true), (false), (NULL)) y (b) ORDER BY a, b
SELECT nullif(1, 1), nullif(1, 2.0), greatest(1, NULL, 2.5), least('b', 'a', NULL), greatest(NULL::int, NULL), coalesce(NULL, 'x')
SELECT CASE WHEN true THEN 1 ELSE 'a'::text END
SELECT x BETWEEN 1 AND 3, x NOT BETWEEN SYMMETRIC 3 AND 1 FROM (VALUES (0), (1), (3), (NULL)) t (x)

-- Lists
SELECT x IN (1, 2), x NOT IN (1, NULL), x IN (2.0, 3), x IN (x + 1, 1) FROM (VALUES (1), (2), (NULL)) t (x)
SELECT x IN ('a', 'é'), x LIKE ANY (ARRAY['a%', '_b']), x !~ ALL ('{^a,c$}') FROM (VALUES ('a'), ('bb'), ('é'), (NULL)) t (x)
SELECT x = ANY (a), x < ALL (a), 1 = ANY (a) FROM (VALUES (1, '{1,2}'::int[]), (0, '{1,NULL}'), (NULL, '{}'), (3, NULL)) t (x, a)
SELECT 1.50 IN (1.5, 2), 'a '::char(2) IN ('a', 'b'), interval '1 day' IN ('24 hours', '1 hour'), 'NaN'::float8 IN ('NaN', 1)

-- Arrays and records
SELECT ARRAY[1, 2.5], ARRAY['a', NULL], ARRAY[]::int[], ARRAY[1] || 2::int8, 0 || ARRAY[1], ARRAY['a'] || '{b}'
SELECT a[0], a[1], a[4], a[NULL], a[2:3], a[:2], a[2:], a[3:1] FROM (VALUES ('{10,20,30}'::int[]), ('{}'), (NULL)) t (a)
SELECT ('3 1 2'::int2vector)[0], 1 = ANY ('3 1 2'::int2vector)
SELECT ROW(1, 'a b', NULL), (1, 2) < (1, 3), (1, NULL) = (2, 1), (1, NULL) = (1, 1), ROW(NULL, NULL) IS NULL, (1, 2) IN ((1, 2), (3, 4))
SELECT row_to_json(t), to_jsonb(t), row_to_json(ROW(1, 'a')) FROM (VALUES (1, 'é', ARRAY[1.5])) t (n, s, a)
SELECT (information_schema._pg_expandarray(ARRAY['a', 'b'])).n

-- Functions with syntax of their own
SELECT substring('héllo' FROM 2 FOR 3), substring('héllo' FOR 2), substring('héllo' FROM 'l+'), substring('hello' SIMILAR '%#"l+#"o' ESCAPE '#')
SELECT trim(' a '), trim(LEADING 'x' FROM 'xxa'), trim(TRAILING FROM 'a  '), position('l' IN 'héllo'), overlay('hello' PLACING 'É' FROM 2 FOR 2)
SELECT 'a%' LIKE 'a#%' ESCAPE '#', 'É' ILIKE 'é', 'a' NOT LIKE 'b', 'abc' SIMILAR TO '(a|b)%', 'abc' NOT SIMILAR TO 'b', 'a\' LIKE 'a\' ESCAPE ''
SELECT extract(year FROM date '2024-02-29'), extract(epoch FROM timestamptz '2024-01-01 00:00:00.5+00'), extract(hour FROM interval '30 hours')
SELECT timestamp '2024-07-01 12:00' AT TIME ZONE 'America/New_York', timestamptz '2024-07-01 12:00+00' AT TIME ZONE 'UTC'
SELECT (date '2024-01-01', date '2024-02-01') OVERLAPS (date '2024-01-15', interval '1 day'), normalize('é', NFD) IS NFD NORMALIZED
SELECT make_interval(days => 2, secs => 1.5), make_interval(1, mins => 3)
SELECT to_char(date '2024-02-29', 'Dy DD Mon'), to_char(time '13:05', 'HH12:MI PM'), date_trunc('month', date '2024-02-29')
SELECT concat('a', 1, NULL, true), format('%s %I %L', 1, 'a b', NULL), json_build_object('a', 1, 2, ARRAY['x']), pg_typeof(1.5), pg_typeof(now())::text
SELECT '{"a": [1, {"b": "c"}]}'::jsonb -> 'a' -> 1 ->> 'b', '{"a": 1}'::jsonb @> '{"a": 1}', '{"a": {"b": 2}}'::json #>> '{a,b}', ('{"a": 1}'::jsonb -> 'a')::int

-- The clock and chance
SELECT now() = current_timestamp, now()::date = current_date, localtimestamp = now()::timestamp, localtime = now()::time, age(current_date)
SELECT clock_timestamp() >= now(), statement_timestamp() >= transaction_timestamp()
SELECT count(DISTINCT gen_random_uuid()), bool_and(random() BETWEEN 0 AND 1), count(DISTINCT random()) > 1 FROM generate_series(1, 100)
SELECT gen_random_uuid()::text ~ '^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab]'

-- Sets
SELECT generate_series(1, 3), unnest(ARRAY['a', 'b'])
SELECT * FROM jsonb_each('{"a": 1, "b": [2]}') WITH ORDINALITY
SELECT n, value FROM (VALUES (1, '[1, 2]'::jsonb), (2, '[]'), (3, NULL)) t (n, doc), jsonb_array_elements_text(doc) ORDER BY n, value
SELECT generate_series(9223372036854775806, 9223372036854775807)
SELECT sum(n), count(*) FROM generate_series(1, 10000) n WHERE n % 7 = 3 AND n / 10 > 5
