-- Both servers run this file as it is.
CREATE TABLE side_input (key bigint PRIMARY KEY, value text);
INSERT INTO side_input SELECT n, 'value ' || n FROM generate_series(0, 9999, 3) n;

-- The bids that came while their auction was open.
CREATE VIEW valid_bid AS
SELECT a.id, a.item_name, a.reserve, a.expires, a.seller, a.category, b.bidder, b.price, b.date_time
FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires;

CREATE VIEW graded_bid AS
SELECT *, CASE WHEN price < 10000 THEN 1 WHEN price < 1000000 THEN 2 ELSE 3 END AS grade FROM bid;
