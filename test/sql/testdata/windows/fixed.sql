CREATE STREAM clicks (url text, ts timestamp NOT NULL, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
CREATE SINK closed (minute timestamp, url text, n bigint);
INSERT INTO closed SELECT window_start, url, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, url;
CREATE SINK early (minute timestamp, url text, n bigint, PRIMARY KEY (minute, url));
INSERT INTO early SELECT window_start, url, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, url;
CREATE SINK hops (starts timestamp, ends timestamp, n bigint, urls text[]);
INSERT INTO hops SELECT window_start, window_end, count(*), collect_set(url)
  FROM HOP(clicks, ts, INTERVAL '1 minute', INTERVAL '2 minutes') GROUP BY window_start, window_end;
CREATE SINK peaks (starts timestamp, peak bigint);
INSERT INTO peaks SELECT window_start, max(n) FROM TUMBLE(closed, minute, INTERVAL '5 minutes') GROUP BY window_start;

# An open window shows only in the upsert sink.
INSERT INTO clicks VALUES ('/a', '2025-01-01 10:00:10'), ('/a', '2025-01-01 10:00:20');
FLUSH;
SELECT 'closed', * FROM closed UNION ALL SELECT 'early', * FROM early;
----
early | 2025-01-01 10:00:00 | /a | 2

# A window closes when the watermark reaches its end, and not before.
INSERT INTO clicks VALUES ('/b', '2025-01-01 10:01:04.999999');
FLUSH;
SELECT count(*) FROM closed;
----
0

\kill

INSERT INTO clicks VALUES ('/b', '2025-01-01 10:01:05');
FLUSH;
SELECT * FROM closed;
----
2025-01-01 10:00:00 | /a | 2

\restart

# This row is late for its minute and for one of its two hopping windows, but counts in the other.
INSERT INTO clicks VALUES ('/late', '2025-01-01 10:00:40');
FLUSH;
SELECT query, reason, detail FROM freshet.rejects;
----
closed | late | the row is late: its time is 2025-01-01 10:00:40, and the watermark had reached 2025-01-01 10:01:00
early | late | the row is late: its time is 2025-01-01 10:00:40, and the watermark had reached 2025-01-01 10:01:00
hops | late | the row is late: its time is 2025-01-01 10:00:40, and the watermark had reached 2025-01-01 10:01:00

INSERT INTO clicks VALUES ('/a', '2025-01-01 10:06:00');
FLUSH;
SELECT * FROM early;
----
2025-01-01 10:00:00 | /a | 2
2025-01-01 10:01:00 | /b | 2
2025-01-01 10:06:00 | /a | 1

SELECT * FROM hops;
----
2025-01-01 09:59:00 | 2025-01-01 10:01:00 | 2 | {/a}
2025-01-01 10:00:00 | 2025-01-01 10:02:00 | 5 | {/a,/b,/late}
2025-01-01 10:01:00 | 2025-01-01 10:03:00 | 2 | {/b}

# Windows over windows close too.
SELECT * FROM peaks;
----
2025-01-01 10:00:00 | 2

# A single SELECT has no late rows and no open windows.
SELECT window_start, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start;
----
2025-01-01 10:00:00 | 3
2025-01-01 10:01:00 | 2
2025-01-01 10:06:00 | 1

SELECT window_start, window_end FROM HOP(clicks, ts, INTERVAL '20 seconds', INTERVAL '50 seconds') WHERE url = '/late';
----
2025-01-01 10:00:00 | 2025-01-01 10:00:50
2025-01-01 10:00:20 | 2025-01-01 10:01:10
2025-01-01 10:00:40 | 2025-01-01 10:01:30
