-- Every bid, unchanged.
CREATE MATERIALIZED VIEW q0 AS
SELECT auction, bidder, price, date_time, extra FROM bid;

-- Prices in euros.
CREATE MATERIALIZED VIEW q1 AS
SELECT auction, bidder, 0.908 * price AS price, date_time, extra FROM bid;

-- The bids on a few auctions.
CREATE MATERIALIZED VIEW q2 AS
SELECT auction, price FROM bid WHERE auction % 123 = 0;

-- Who sells in one category, in three states?
CREATE MATERIALIZED VIEW q3 WITH (state_ttl = 'forever') AS
SELECT p.name, p.city, p.state, a.id
FROM auction a JOIN person p ON p.id = a.seller
WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA');

-- The average winning price in each category.
CREATE MATERIALIZED VIEW q4 WITH (state_ttl = 'forever') AS
SELECT category, avg(final) AS average
FROM (SELECT category, max(price) AS final FROM valid_bid GROUP BY id, category) sales
GROUP BY category;

-- The auctions with the most bids in each sliding window.
CREATE MATERIALIZED VIEW q5 WITH (mode = 'append') AS
SELECT window_start, auction, bids
FROM (
    SELECT window_start, auction, count(*) AS bids, rank() OVER (PARTITION BY window_start ORDER BY count(*) DESC) AS place
    FROM HOP(bid, date_time, INTERVAL '2 seconds', INTERVAL '10 seconds') b
    GROUP BY window_start, auction
) counted
WHERE place = 1;

-- The average price of each seller's last ten sales.
CREATE MATERIALIZED VIEW q6 WITH (state_ttl = 'forever') AS
SELECT seller, id, avg(final) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING) AS average
FROM (SELECT seller, id, expires, max(price) AS final FROM valid_bid GROUP BY seller, id, expires) sales;

-- The highest bids of each window.
CREATE MATERIALIZED VIEW q7 WITH (mode = 'append') AS
SELECT b.auction, b.price, b.bidder, b.date_time, b.extra
FROM bid b JOIN (
    SELECT window_end, max(price) AS price FROM TUMBLE(bid, date_time, INTERVAL '10 seconds') b GROUP BY window_end
) highest ON b.price = highest.price
    AND b.date_time >= highest.window_end - INTERVAL '10 seconds' AND b.date_time < highest.window_end;

-- The people who opened an auction in the window in which they joined.
CREATE MATERIALIZED VIEW q8 WITH (mode = 'append') AS
SELECT p.id, p.name, p.window_start
FROM (SELECT DISTINCT id, name, window_start FROM TUMBLE(person, date_time, INTERVAL '10 seconds') p) p
JOIN (SELECT DISTINCT seller, window_start FROM TUMBLE(auction, date_time, INTERVAL '10 seconds') a) a
    ON a.seller = p.id AND a.window_start = p.window_start;

-- The winning bid of each auction.
CREATE MATERIALIZED VIEW q9 WITH (state_ttl = 'forever') AS
SELECT DISTINCT ON (id) * FROM valid_bid ORDER BY id, price DESC, date_time;

-- Every bid, in files by day and minute.
CREATE SINK q10 (auction bigint, bidder bigint, price bigint, date_time timestamp, extra text, day text, minute text)
WITH (connector = 'file', path = 'q10', format = 'json', partition_by = 'day, minute');
INSERT INTO q10
SELECT auction, bidder, price, date_time, extra, to_char(date_time, 'YYYY-MM-DD'), to_char(date_time, 'HH24MI') FROM bid;

-- How many bids did each bidder make in each session?
CREATE MATERIALIZED VIEW q11 WITH (mode = 'append') AS
SELECT bidder, count(*) AS bids, window_start, window_end
FROM SESSION(bid, date_time, INTERVAL '10 seconds', bidder) b
GROUP BY bidder, window_start, window_end;

-- How many bids did each bidder make in each window of processing time?
CREATE MATERIALIZED VIEW q12 AS
WITH processed AS (SELECT bidder, now() AS processed_at FROM bid)
SELECT bidder, count(*) AS bids, window_start, window_end
FROM TUMBLE(processed, processed_at, INTERVAL '10 seconds') b
GROUP BY bidder, window_start, window_end;

-- Each bid with a value from a small table.
CREATE MATERIALIZED VIEW q13 AS
SELECT b.auction, b.bidder, b.price, b.date_time, s.value
FROM bid b JOIN LOOKUP(side_input) s ON s.key = b.auction % 10000;

-- Some computed columns, for a range of prices.
CREATE MATERIALIZED VIEW q14 AS
SELECT auction, bidder, 0.908 * price AS price,
    CASE
        WHEN extract(hour FROM date_time) BETWEEN 8 AND 18 THEN 'day'
        WHEN extract(hour FROM date_time) NOT BETWEEN 7 AND 19 THEN 'night'
        ELSE 'other'
    END AS time_of_day,
    date_time, extra, length(extra) - length(replace(extra, 'c', '')) AS c_count
FROM bid
WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000;

-- Bids, bidders and auctions for each day and grade of price.
CREATE MATERIALIZED VIEW q15 AS
SELECT to_char(date_time, 'YYYY-MM-DD') AS day,
    count(*) AS bids, count(DISTINCT bidder) AS bidders, count(DISTINCT auction) AS auctions,
    count(*) FILTER (WHERE grade = 1) AS low_bids,
    count(*) FILTER (WHERE grade = 2) AS middle_bids,
    count(*) FILTER (WHERE grade = 3) AS high_bids,
    count(DISTINCT bidder) FILTER (WHERE grade = 1) AS low_bidders,
    count(DISTINCT bidder) FILTER (WHERE grade = 2) AS middle_bidders,
    count(DISTINCT bidder) FILTER (WHERE grade = 3) AS high_bidders,
    count(DISTINCT auction) FILTER (WHERE grade = 1) AS low_auctions,
    count(DISTINCT auction) FILTER (WHERE grade = 2) AS middle_auctions,
    count(DISTINCT auction) FILTER (WHERE grade = 3) AS high_auctions
FROM graded_bid
GROUP BY day;

-- The same for each channel.
CREATE MATERIALIZED VIEW q16 AS
SELECT channel, to_char(date_time, 'YYYY-MM-DD') AS day, max(to_char(date_time, 'HH24:MI')) AS last_minute,
    count(*) AS bids, count(DISTINCT bidder) AS bidders, count(DISTINCT auction) AS auctions,
    count(*) FILTER (WHERE grade = 1) AS low_bids,
    count(*) FILTER (WHERE grade = 2) AS middle_bids,
    count(*) FILTER (WHERE grade = 3) AS high_bids,
    count(DISTINCT bidder) FILTER (WHERE grade = 1) AS low_bidders,
    count(DISTINCT bidder) FILTER (WHERE grade = 2) AS middle_bidders,
    count(DISTINCT bidder) FILTER (WHERE grade = 3) AS high_bidders,
    count(DISTINCT auction) FILTER (WHERE grade = 1) AS low_auctions,
    count(DISTINCT auction) FILTER (WHERE grade = 2) AS middle_auctions,
    count(DISTINCT auction) FILTER (WHERE grade = 3) AS high_auctions
FROM graded_bid
GROUP BY channel, day;

-- The bids and prices of each auction and day.
CREATE MATERIALIZED VIEW q17 AS
SELECT auction, to_char(date_time, 'YYYY-MM-DD') AS day, count(*) AS bids,
    count(*) FILTER (WHERE grade = 1) AS low_bids,
    count(*) FILTER (WHERE grade = 2) AS middle_bids,
    count(*) FILTER (WHERE grade = 3) AS high_bids,
    min(price) AS lowest, max(price) AS highest, avg(price) AS average, sum(price) AS total
FROM graded_bid
GROUP BY auction, day;

-- Each bidder's last bid on each auction.
CREATE MATERIALIZED VIEW q18 AS
SELECT DISTINCT ON (bidder, auction) * FROM bid ORDER BY bidder, auction, date_time DESC, price DESC;

-- The ten highest bids on each auction.
CREATE MATERIALIZED VIEW q19 AS
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, date_time) AS place FROM bid) ranked
WHERE place <= 10;

-- The bids in one category, each with its auction.
CREATE MATERIALIZED VIEW q20 WITH (state_ttl = 'forever') AS
SELECT b.*, a.item_name, a.description, a.initial_bid, a.reserve, a.date_time AS opened, a.expires, a.seller, a.extra AS auction_extra
FROM bid b JOIN auction a ON a.id = b.auction
WHERE a.category = 10;

-- A number for each bid's channel, from its name or its URL.
CREATE MATERIALIZED VIEW q21 AS
SELECT * FROM (
    SELECT auction, bidder, price, channel,
        CASE lower(channel)
            WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
            ELSE substring(url FROM '(?:&|^)channel_id=([^&]*)')
        END AS channel_id
    FROM bid
) numbered
WHERE channel_id IS NOT NULL;

-- The folders in each bid's URL.
CREATE MATERIALIZED VIEW q22 AS
SELECT auction, bidder, price, channel,
    split_part(url, '/', 4) AS first_folder, split_part(url, '/', 5) AS second_folder, split_part(url, '/', 6) AS third_folder
FROM bid;
