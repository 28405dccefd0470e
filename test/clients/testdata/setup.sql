-- Each driver reads rows 1 and 2 into its own language's values, and writes
-- them back as rows 11 and 12.
CREATE TABLE samples (
    id int PRIMARY KEY, yes boolean, small smallint, big bigint, single real, double double precision,
    exact numeric(38, 10), words text, bounded varchar(5), padded char(3), bytes bytea,
    day date, clock time, local timestamp, instant timestamptz, span interval,
    token uuid, document jsonb, verbatim json, numbers bigint[], names text[]
);
INSERT INTO samples VALUES (
    1, true, -32768, 9007199254740993, 1.5, -1.7976931348623157e308,
    -1234567890123456789012345678.0123456789, E'żółć \t"\'\\\n', 'short', 'a', '\x00ff5c',
    '1969-12-31', '23:59:59.5', '2001-02-03 04:05:06.789', '2001-02-03 04:05:06.789+05:30', '3 days 04:05:06.5',
    '0f0e0d0c-0b0a-4908-8706-050403020100', '{"a": [1, null, "é"]}', '{}', '{1,NULL,-9007199254740993}', '{"a,b","",NULL,"NULL"}'
);
INSERT INTO samples (id) VALUES (2);
