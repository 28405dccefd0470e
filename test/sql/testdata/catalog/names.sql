\postgres

# Drivers choose their codecs by these rows.
SELECT typname, typsend, typlen, typcategory, typarray::regtype, typelem::regtype FROM pg_catalog.pg_type WHERE oid IN (16, 20, 25, 1007, 1184, 1700, 2950, 3802);
----
_int4 | array_send | -1 | A | - | integer
bool | boolsend | 1 | B | boolean[] | -
int8 | int8send | 8 | N | bigint[] | -
jsonb | jsonb_send | -1 | U | jsonb[] | -
numeric | numeric_send | -1 | N | numeric[] | -
text | textsend | -1 | S | text[] | -
timestamptz | timestamptz_send | 8 | D | timestamp with time zone[] | -
uuid | uuid_send | 16 | U | uuid[] | -

SELECT count(*) FROM pg_type WHERE typinput = 'pg_catalog.array_in'::regproc AND typname = '_text';
----
1

SELECT 'int'::regtype, 'varchar(3)[]'::regtype, 'timestamptz'::regtype::oid, to_regtype('hstore'), format_type(1042, NULL), format_type(1042, -1), format_type(1043, 14), format_type(1, NULL);
----
integer | character varying[] | 1184 | NULL | character | bpchar | character varying(10) | ???

CREATE SCHEMA app;
CREATE TABLE t (a int);
CREATE TABLE app.t (a int);
CREATE TABLE app."Odd" (a int);

SELECT 't'::regclass, 'app.t'::regclass, 'app."Odd"'::regclass, to_regclass('odd'), 'pg_class'::regclass::oid, current_schemas(true);
----
t | app.t | app."Odd" | NULL | 1259 | {pg_catalog,public}

SET search_path = app, missing, public;
SELECT 't'::regclass, 'public.t'::regclass, pg_table_is_visible('public.t'::regclass), current_schema, current_schemas(false);
----
t | public.t | f | app | {app,public}

SELECT 'nothing'::regclass;
----
ERROR 42P01: relation "nothing" does not exist

SELECT has_table_privilege('t', 'SELECT, INSERT'), has_schema_privilege('app', 'usage'), has_column_privilege('t', 'a', 'SELECT'), has_table_privilege('public', 't', 'SELECT');
----
t | t | t | f

SELECT has_table_privilege('t', 'FLY');
----
ERROR 22023: unrecognized privilege type: "FLY"

SELECT catcode FROM pg_get_keywords() WHERE word = 'select';
----
R
