-- The queries of ../../nexmark/testdata/queries.sql, in Flink's dialect.
-- It lacks q6, which needs OVER on a result that changes.

-- views
CREATE VIEW valid_bid AS
SELECT a.id, a.item_name, a.reserve, a.expires, a.seller, a.category, b.bidder, b.price, CAST(b.date_time AS TIMESTAMP(3)) AS date_time
FROM auction a JOIN bid b ON b.auction = a.id AND CAST(b.date_time AS TIMESTAMP(3)) BETWEEN a.date_time AND a.expires;
CREATE VIEW graded_bid AS
SELECT *, DATE_FORMAT(date_time, 'yyyy-MM-dd') AS bid_day, CASE WHEN price < 10000 THEN 1 WHEN price < 1000000 THEN 2 ELSE 3 END AS grade FROM bid;

-- q0
SELECT auction, bidder, price, date_time, extra FROM bid;

-- q1
SELECT auction, bidder, 0.908 * price, date_time, extra FROM bid;

-- q2
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0;

-- q3
SELECT p.name, p.city, p.state, a.id
FROM auction a JOIN person p ON p.id = a.seller
WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA');

-- q4
SELECT category, avg(highest)
FROM (SELECT category, max(price) AS highest FROM valid_bid GROUP BY id, category)
GROUP BY category;

-- q5
WITH counted AS (
    SELECT window_start, window_end, auction, count(*) AS bids
    FROM HOP(TABLE bid, DESCRIPTOR(date_time), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
    GROUP BY window_start, window_end, auction
)
SELECT c.window_start, c.auction, c.bids
FROM counted c JOIN (SELECT window_start, window_end, max(bids) AS bids FROM counted GROUP BY window_start, window_end) most
    ON c.window_start = most.window_start AND c.window_end = most.window_end AND c.bids = most.bids;

-- q7
SELECT b.auction, b.price, b.bidder, b.date_time, b.extra
FROM bid b JOIN (
    SELECT window_time, max(price) AS price
    FROM TUMBLE(TABLE bid, DESCRIPTOR(date_time), INTERVAL '10' SECOND) GROUP BY window_start, window_end, window_time
) highest ON b.price = highest.price
    AND b.date_time > highest.window_time - INTERVAL '10' SECOND AND b.date_time <= highest.window_time;

-- q8
SELECT p.id, p.name, p.window_start
FROM (
    SELECT id, name, window_start, window_end
    FROM TUMBLE(TABLE person, DESCRIPTOR(date_time), INTERVAL '10' SECOND) GROUP BY id, name, window_start, window_end
) p JOIN (
    SELECT seller, window_start, window_end
    FROM TUMBLE(TABLE auction, DESCRIPTOR(date_time), INTERVAL '10' SECOND) GROUP BY seller, window_start, window_end
) a ON a.seller = p.id AND a.window_start = p.window_start AND a.window_end = p.window_end;

-- q9
SELECT id, item_name, reserve, expires, seller, category, bidder, price, date_time
FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY price DESC, date_time) AS place FROM valid_bid)
WHERE place = 1;

-- q10
SELECT auction, bidder, price, date_time, extra, DATE_FORMAT(date_time, 'yyyy-MM-dd'), DATE_FORMAT(date_time, 'HHmm') FROM bid;

-- q11
SELECT bidder, count(*), SESSION_START(date_time, INTERVAL '10' SECOND), SESSION_END(date_time, INTERVAL '10' SECOND)
FROM bid GROUP BY bidder, SESSION(date_time, INTERVAL '10' SECOND);

-- q12
WITH processed AS (SELECT bidder, PROCTIME() AS processed_at FROM bid)
SELECT bidder, count(*), window_start, window_end
FROM TUMBLE(TABLE processed, DESCRIPTOR(processed_at), INTERVAL '10' SECOND)
GROUP BY bidder, window_start, window_end;

-- q13
SELECT * FROM (SELECT auction, bidder, price, date_time, side_input(MOD(auction, 10000)) AS found FROM bid)
WHERE found IS NOT NULL;

-- q14
SELECT auction, bidder, 0.908 * price,
    CASE
        WHEN HOUR(date_time) BETWEEN 8 AND 18 THEN 'day'
        WHEN HOUR(date_time) NOT BETWEEN 7 AND 19 THEN 'night'
        ELSE 'other'
    END,
    date_time, extra, char_length(extra) - char_length(replace(extra, 'c', ''))
FROM bid
WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000;

-- q15
SELECT bid_day,
    count(*), count(DISTINCT bidder), count(DISTINCT auction),
    count(*) FILTER (WHERE grade = 1), count(*) FILTER (WHERE grade = 2), count(*) FILTER (WHERE grade = 3),
    count(DISTINCT bidder) FILTER (WHERE grade = 1), count(DISTINCT bidder) FILTER (WHERE grade = 2), count(DISTINCT bidder) FILTER (WHERE grade = 3),
    count(DISTINCT auction) FILTER (WHERE grade = 1), count(DISTINCT auction) FILTER (WHERE grade = 2), count(DISTINCT auction) FILTER (WHERE grade = 3)
FROM graded_bid GROUP BY bid_day;

-- q16
SELECT channel, bid_day, max(DATE_FORMAT(date_time, 'HH:mm')),
    count(*), count(DISTINCT bidder), count(DISTINCT auction),
    count(*) FILTER (WHERE grade = 1), count(*) FILTER (WHERE grade = 2), count(*) FILTER (WHERE grade = 3),
    count(DISTINCT bidder) FILTER (WHERE grade = 1), count(DISTINCT bidder) FILTER (WHERE grade = 2), count(DISTINCT bidder) FILTER (WHERE grade = 3),
    count(DISTINCT auction) FILTER (WHERE grade = 1), count(DISTINCT auction) FILTER (WHERE grade = 2), count(DISTINCT auction) FILTER (WHERE grade = 3)
FROM graded_bid GROUP BY channel, bid_day;

-- q17
SELECT auction, bid_day, count(*),
    count(*) FILTER (WHERE grade = 1), count(*) FILTER (WHERE grade = 2), count(*) FILTER (WHERE grade = 3),
    min(price), max(price), avg(price), sum(price)
FROM graded_bid GROUP BY auction, bid_day;

-- q18
SELECT auction, bidder, price, channel, url, date_time, extra
FROM (SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY date_time DESC, price DESC) AS place FROM bid)
WHERE place = 1;

-- q19
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, date_time) AS place FROM bid)
WHERE place <= 10;

-- q20
SELECT b.auction, b.bidder, b.price, b.channel, b.url, CAST(b.date_time AS TIMESTAMP(3)), b.extra,
    a.item_name, a.description, a.initial_bid, a.reserve, CAST(a.date_time AS TIMESTAMP(3)), a.expires, a.seller, a.extra
FROM bid b JOIN auction a ON a.id = b.auction
WHERE a.category = 10;

-- q21
SELECT * FROM (
    SELECT auction, bidder, price, channel,
        CASE lower(channel)
            WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
            ELSE REGEXP_EXTRACT(url, '(?:&|^)channel_id=([^&]*)', 1)
        END AS channel_id
    FROM bid
)
WHERE channel_id IS NOT NULL;

-- q22
SELECT auction, bidder, price, channel, SPLIT_INDEX(url, '/', 3), SPLIT_INDEX(url, '/', 4), SPLIT_INDEX(url, '/', 5) FROM bid;
