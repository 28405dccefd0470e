\postgres

CREATE TABLE parts (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  code char(3) NOT NULL UNIQUE,
  label varchar(20),
  price numeric(8, 2) DEFAULT 0 CHECK (price >= 0),
  weight real,
  made timestamptz(3) DEFAULT now(),
  due date,
  sizes int[],
  n smallserial);
CREATE INDEX ON parts (due DESC, label);
CREATE VIEW cheap AS SELECT id, code FROM parts WHERE price < 1;
COMMENT ON TABLE parts IS 'Spares';
COMMENT ON COLUMN parts.code IS 'Short name';
COMMENT ON CONSTRAINT parts_price_check ON parts IS 'No refunds';

SELECT relname, relkind, relhasindex, relchecks, pg_table_is_visible(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace;
----
cheap | v | f | 0 | t
parts | r | t | 1 | t
parts_code_key | i | f | 0 | t
parts_due_label_idx | i | f | 0 | t
parts_id_seq | S | f | 0 | t
parts_n_seq | S | f | 0 | t
parts_pkey | i | f | 0 | t

SELECT attnum, attname, format_type(atttypid, atttypmod), attlen, attnotnull, attidentity, attstorage, attalign, attcollation, pg_get_expr(adbin, adrelid)
FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE attrelid = 'parts'::regclass AND attnum > 0 ORDER BY 1;
----
1 | id | bigint | 8 | t | a | p | d | 0 | NULL
2 | code | character(3) | -1 | t | '' | x | i | 100 | NULL
3 | label | character varying(20) | -1 | f | '' | x | i | 100 | NULL
4 | price | numeric(8,2) | -1 | f | '' | m | i | 0 | 0
5 | weight | real | 4 | f | '' | p | i | 0 | NULL
6 | made | timestamp(3) with time zone | 8 | f | '' | p | d | 0 | now()
7 | due | date | 4 | f | '' | p | i | 0 | NULL
8 | sizes | integer[] | -1 | f | '' | x | i | 0 | NULL
9 | n | smallint | 2 | t | '' | p | s | 0 | nextval('parts_n_seq'::regclass)

SELECT indexrelid::regclass::text, indisprimary, indisunique, indkey, indoption, indkey[0], pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, 1, true)
FROM pg_index WHERE indrelid = 'parts'::regclass;
----
parts_code_key | f | t | 2 | 0 | 2 | CREATE UNIQUE INDEX parts_code_key ON public.parts USING btree (code) | code
parts_due_label_idx | f | f | 7 3 | 3 0 | 7 | CREATE INDEX parts_due_label_idx ON public.parts USING btree (due DESC, label) | due
parts_pkey | t | t | 1 | 0 | 1 | CREATE UNIQUE INDEX parts_pkey ON public.parts USING btree (id) | id

SELECT conname, contype, conkey, obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conrelid = 'parts'::regclass;
----
parts_code_key | u | {2} | NULL
parts_pkey | p | {1} | NULL
parts_price_check | c | {4} | No refunds

SELECT obj_description('parts'::regclass, 'pg_class'), col_description('parts'::regclass, 2), col_description('parts'::regclass, 1);
----
Spares | Short name | NULL

SELECT pg_get_serial_sequence('parts', 'n'), pg_get_serial_sequence('parts', 'due'), seqmax FROM pg_sequence WHERE seqrelid = 'parts_n_seq'::regclass;
----
public.parts_n_seq | NULL | 32767

SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = current_schema;
----
cheap | VIEW
parts | BASE TABLE

SELECT column_name, data_type, udt_name, is_nullable, column_default, character_maximum_length, numeric_precision, numeric_scale, datetime_precision, identity_generation
FROM information_schema.columns WHERE table_name = 'parts' ORDER BY ordinal_position;
----
id | bigint | int8 | NO | NULL | NULL | 64 | 0 | NULL | ALWAYS
code | character | bpchar | NO | NULL | 3 | NULL | NULL | NULL | NULL
label | character varying | varchar | YES | NULL | 20 | NULL | NULL | NULL | NULL
price | numeric | numeric | YES | 0 | NULL | 8 | 2 | NULL | NULL
weight | real | float4 | YES | NULL | NULL | 24 | NULL | NULL | NULL
made | timestamp with time zone | timestamptz | YES | now() | NULL | NULL | NULL | 3 | NULL
due | date | date | YES | NULL | NULL | NULL | NULL | 0 | NULL
sizes | ARRAY | _int4 | YES | NULL | NULL | NULL | NULL | NULL | NULL
n | smallint | int2 | NO | nextval('parts_n_seq'::regclass) | NULL | 16 | 0 | NULL | NULL

SELECT constraint_type, column_name FROM information_schema.table_constraints JOIN information_schema.key_column_usage USING (constraint_schema, constraint_name)
WHERE constraint_schema = 'public';
----
PRIMARY KEY | id
UNIQUE | code

SELECT sequence_name, data_type, maximum_value FROM information_schema.sequences;
----
parts_n_seq | smallint | 32767
