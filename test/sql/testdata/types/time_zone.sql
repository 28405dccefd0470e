\postgres

# A number or an interval counts east of UTC, and the offset in a zone's name counts west.
SET TIME ZONE -7;
SELECT current_setting('TimeZone'), timestamptz '2024-01-01 00:00Z';
----
<-07>+07 | 2023-12-31 17:00:00-07

SET timezone = 5.5;
SELECT current_setting('TimeZone'), timestamptz '2024-01-01 00:00Z';
----
<+05:30>-05:30 | 2024-01-01 05:30:00+05:30

SET TIME ZONE INTERVAL '-08:00' HOUR TO MINUTE;
SELECT current_setting('TimeZone'), timestamptz '2024-01-01 00:00Z';
----
<-08>+08 | 2023-12-31 16:00:00-08

SET timezone = '+02:00';
SELECT current_setting('TimeZone'), timestamptz '2024-01-01 00:00Z';
----
+02:00 | 2023-12-31 22:00:00-02

SET TIME ZONE 1000;
----
ERROR 22023: invalid value for parameter "TimeZone": "1000"
