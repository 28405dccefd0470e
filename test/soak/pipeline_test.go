package soak

import (
	"cmp"
	"fmt"
	"strings"
)

// Every input and result is bounded: by a retention, or by a fixed set of keys.
const (
	streams = `
		CREATE STREAM clicks (id bigint, visitor int, page int, amount int, ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')
			WITH (retention = '30 seconds');
		CREATE STREAM payments (id bigint, amount int, ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')
			WITH (retention = '30 seconds');
		CREATE STREAM prices (page int PRIMARY KEY, price numeric) WITH (retention = '30 seconds');
		SET keep_for = '1 second';`
	streamsInPostgres = `
		CREATE TABLE clicks (id bigint, visitor int, page int, amount int, ts timestamptz);
		CREATE TABLE payments (id bigint, amount int, ts timestamptz);
		CREATE TABLE prices (page int PRIMARY KEY, price numeric);`
	tables = `
		CREATE TABLE accounts (visitor int PRIMARY KEY, region int, balance bigint);
		CREATE TABLE pages (page int PRIMARY KEY, section text);
		INSERT INTO pages SELECT n, 'section ' || n % 4 FROM generate_series(0, 17) n;
		CREATE TABLE progress (writer int PRIMARY KEY, step bigint);
		INSERT INTO progress VALUES (0, 0), (1, 0), (2, 0);`
	forgetChanges = `
		ALTER TABLE accounts SET (retention = '30 seconds');
		ALTER TABLE progress SET (retention = '30 seconds');`
	closeWindows = `
		ALTER STREAM clicks ADVANCE WATERMARK TO '2025-06-01Z';
		ALTER STREAM payments ADVANCE WATERMARK TO '2025-06-01Z';`
)

// sql is Freshet's text, and PostgreSQL's where that differs.
type sql struct{ freshet, postgres string }

func (s sql) forPostgres() string { return cmp.Or(s.postgres, s.freshet) }

// eventTime gives a step's hundred rows one second, slightly out of order.
const eventTime = `TIMESTAMPTZ '2025-01-01Z' + (n - n % 7 * 30) * INTERVAL '10 ms'`

// writers are transactions that depend on STEP alone, so that PostgreSQL can be given the same rows afterwards.
var writers = []sql{
	{freshet: `INSERT INTO clicks SELECT n, n * n % 1009 % 200, n * 7 % 101 % 20, n * 31 % 997, ` + eventTime + `
			FROM generate_series(STEP * 100::bigint, STEP * 100 + 99) n;
		INSERT INTO payments SELECT n, n % 13, ` + eventTime + ` + n % 4 * INTERVAL '1 second'
			FROM generate_series(STEP * 100::bigint, STEP * 100 + 99, 5) n, generate_series(1, 2) twice`},
	{freshet: `INSERT INTO accounts VALUES (STEP * 17 % 200, STEP % 7, STEP)
			ON CONFLICT (visitor) DO UPDATE SET region = excluded.region, balance = accounts.balance + 1;
		UPDATE accounts SET balance = (balance * 3 + STEP) % 1000 WHERE visitor % 50 = STEP % 50;
		DELETE FROM accounts WHERE visitor = STEP * 29 % 601`},
	{`INSERT INTO prices VALUES (STEP * 3 % 19, STEP % 89 * 0.25)`,
		`INSERT INTO prices VALUES (STEP * 3 % 19, STEP % 89 * 0.25) ON CONFLICT (page) DO UPDATE SET price = excluded.price`},
}

func atStep(statements string, step int) string {
	return strings.ReplaceAll(statements, "STEP", fmt.Sprint(step))
}

// view is a materialized view. One that appends forgets its rows, so it is judged by the view that sums it up.
type view struct {
	name    string
	appends bool
	sql
}

func kept(name, text string) view { return view{name: name, sql: sql{freshet: text}} }

var views = []view{
	kept("totals", `SELECT count(*) AS n, sum(id) AS ids FROM clicks`),
	kept("by_page", `SELECT page, count(*) AS n, sum(amount) AS amount FROM clicks GROUP BY page`),
	kept("by_visitor", `SELECT visitor, count(*) AS n, max(ts) AS seen, round(avg(amount), 4) AS mean FROM clicks GROUP BY visitor`),
	kept("audience", `SELECT page, count(DISTINCT visitor) FROM clicks GROUP BY page`),
	kept("regulars", `SELECT visitor, n FROM by_visitor ORDER BY n DESC, visitor LIMIT 10`),
	kept("by_region", `SELECT region, count(*), min(balance), max(balance) FROM accounts GROUP BY region`),
	kept("richest", `SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY region ORDER BY balance DESC, visitor) AS place FROM accounts) r WHERE place <= 3`),
	kept("regional_clicks", `SELECT region, sum(n) FROM by_visitor LEFT JOIN accounts USING (visitor) GROUP BY region`),
	kept("revenue", `SELECT page, n * price AS revenue FROM by_page JOIN prices USING (page)`),
	{"by_section", false, sql{
		`SELECT section, count(*) FROM clicks LEFT JOIN LOOKUP(pages) USING (page) GROUP BY section`,
		`SELECT section, count(*) FROM clicks LEFT JOIN pages USING (page) GROUP BY section`}},

	{"large", true, sql{freshet: `SELECT id, 'page ' || page AS label FROM clicks WHERE amount > 900`}},
	kept("large_summed", `SELECT label, count(*), sum(id) FROM large GROUP BY label`),
	{"tumbled", true, sql{
		`SELECT window_start, page, count(*) AS n FROM TUMBLE(clicks, ts, INTERVAL '10 seconds') GROUP BY 1, 2`,
		`SELECT date_bin('10 seconds', ts, 'epoch') AS window_start, page, count(*) AS n FROM clicks GROUP BY 1, 2`}},
	kept("tumbled_summed", `SELECT page, count(*), sum(n * n), max(window_start) FROM tumbled GROUP BY page`),
	{"hopped", true, sql{
		`SELECT window_start, count(*) AS n, max(amount) AS peak FROM HOP(clicks, ts, INTERVAL '5 seconds', INTERVAL '15 seconds') GROUP BY 1`,
		`SELECT date_bin('5 seconds', ts, 'epoch') - k * INTERVAL '5 seconds' AS window_start, count(*) AS n, max(amount) AS peak
			FROM clicks, generate_series(0, 2) k GROUP BY 1`}},
	kept("hopped_summed", `SELECT count(*), sum(n * peak), min(window_start) FROM hopped`),
	{"paid", true, sql{freshet: `SELECT c.page, p.amount FROM clicks c
		LEFT JOIN payments p ON p.id = c.id AND p.ts BETWEEN c.ts AND c.ts + INTERVAL '2 seconds' WHERE c.page < 5`}},
	kept("paid_summed", `SELECT page, count(*) AS n, count(amount) AS matched, sum(amount) FROM paid GROUP BY page`),
	{"paid_once", true, sql{freshet: `SELECT DISTINCT id, amount, ts FROM payments`}},
	kept("paid_once_summed", `SELECT amount, count(*), sum(id) FROM paid_once GROUP BY amount`),
}

func (v view) create() string {
	options := "retention = '30 seconds'"
	if v.appends {
		options += ", mode = 'append'"
	}
	return fmt.Sprintf("CREATE MATERIALIZED VIEW %s WITH (%s) AS %s", v.name, options, v.freshet)
}
