package tools

import (
	"context"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

const denied = "42501"

// logIn creates a role with no privileges, and connects as it.
func logIn(t *testing.T, server *harness.Server, role string) *harness.Client {
	t.Helper()
	server.Connect().Exec("CREATE ROLE " + role + " LOGIN PASSWORD 'sesame'")
	address := harness.Must(url.Parse(server.URL()))(t)
	address.User = url.UserPassword(role, "sesame")
	return harness.Connect(t, address.String())
}

func TestEveryWayOfReadingNeedsAGrant(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	admin, guest := server.Connect(), logIn(t, server, "guest")
	for _, sql := range []string{
		`SELECT * FROM totals`,
		`SELECT count(*) FROM totals`,
		`SELECT (SELECT max(total) FROM totals)`,
		`WITH t AS (SELECT * FROM totals) SELECT * FROM t`,
		`SELECT * FROM big_orders`,
		`SELECT * FROM order_count`,
		`SELECT * FROM TUMBLE(orders, at, INTERVAL '1 minute')`,
		`SELECT * FROM crm.notes`,
		`EXPLAIN SELECT * FROM totals`,
		`SUBSCRIBE totals`,
		`SUBSCRIBE (SELECT customer FROM orders)`,
		`COPY totals TO STDOUT`,
		`COPY (SUBSCRIBE totals) TO STDOUT`,
		`DECLARE c CURSOR FOR SUBSCRIBE totals; FETCH 1 FROM c`,
	} {
		_ = guest.ExpectError(denied, "BEGIN; "+sql)
		guest.Exec("ROLLBACK")
	}

	admin.Exec(`GRANT SELECT ON totals, big_orders TO guest`)
	guest.Expect(`SELECT customer FROM big_orders`, "1")
	_ = guest.ExpectError(denied, `SELECT * FROM orders`)
	if rows := guest.Rows(`BEGIN; DECLARE c CURSOR FOR SUBSCRIBE totals; FETCH 1 FROM c; COMMIT`); len(rows) != 1 {
		t.Errorf("the subscription gave %q", rows)
	}
	harness.Must(guest.Conn.PgConn().CopyTo(t.Context(), io.Discard, `COPY totals TO STDOUT`))(t)

	// The driver has prepared this statement, and must not go on using the old answer.
	const byKey = `SELECT total FROM totals WHERE customer = $1`
	guest.Row(byKey, 1)
	admin.Exec(`REVOKE SELECT ON totals FROM guest`)
	_ = guest.ExpectError(denied, byKey, 1)
}

func TestARevokeEndsASubscription(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	admin, guest := server.Connect(), logIn(t, server, "guest")
	admin.Exec(`GRANT SELECT ON totals TO guest`)
	guest.Exec(`BEGIN; DECLARE c CURSOR FOR SUBSCRIBE totals; FETCH 100 FROM c`)
	admin.Exec(`REVOKE SELECT ON totals FROM guest`)
	admin.Exec(`INSERT INTO orders VALUES (3, 1, now()); FLUSH`)
	_ = guest.ExpectError(denied, `FETCH 1 FROM c`)
}

func TestEveryWayOfWritingNeedsAGrant(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	admin, guest := server.Connect(), logIn(t, server, "guest")
	copyIn := func(ctx context.Context) error {
		_, err := guest.Conn.PgConn().CopyFrom(ctx, strings.NewReader("7\t1\t2025-01-01\n"), `COPY orders FROM STDIN`)
		return err
	}
	if err := copyIn(t.Context()); err == nil || !strings.Contains(err.Error(), denied) {
		t.Errorf("COPY with no grant: %v", err)
	}
	_ = guest.ExpectError(denied, `INSERT INTO orders VALUES (7, 1, now())`)

	admin.Exec(`GRANT INSERT ON orders, customers TO guest`)
	harness.Check(t, copyIn(t.Context()))
	guest.Exec(`INSERT INTO customers (name) VALUES ('Guest')`)
	for _, sql := range []string{
		`INSERT INTO customers (name) VALUES ('x') RETURNING id`,
		`INSERT INTO customers (id, name) VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET name = 'x'`,
		`INSERT INTO customers (name) SELECT name FROM customers`,
		`UPDATE customers SET name = 'x'`,
		`DELETE FROM customers`,
		`TRUNCATE customers`,
		`SELECT setval('customers_id_seq', 1)`,
		`INSERT INTO totals SELECT 1, 2`,
		`CREATE TABLE mine (a int)`,
		`CREATE SECRET mine AS 'x'`,
		`CREATE ROLE other`,
		`ALTER ROLE guest SUPERUSER`,
		`ALTER ROLE freshet PASSWORD 'x'`,
		`GRANT SELECT ON orders TO guest`,
		`DROP STREAM orders CASCADE`,
		`ALTER STREAM orders ADD COLUMN x int`,
		`ALTER STREAM orders ADVANCE WATERMARK TO '2030-01-01'`,
		`PAUSE QUERY totals`,
		`RESUME QUERY totals`,
		`ALTER QUERY totals REWIND TO START`,
		`ALTER QUERY totals CREATE SAVEPOINT s`,
	} {
		_ = guest.ExpectError(denied, sql)
	}

	admin.Exec(`GRANT CREATE ON SCHEMA public TO guest`)
	guest.Exec(`CREATE SINK mine (customer int)`)
	_ = guest.ExpectError(denied, `INSERT INTO mine SELECT customer FROM orders`)
	_ = guest.ExpectError(denied, `CREATE VIEW peek AS SELECT * FROM orders`)
	_ = guest.ExpectError(denied, `CREATE MATERIALIZED VIEW peek AS SELECT * FROM orders`)
	_ = guest.ExpectError(denied, `CREATE STREAM files (line text) WITH (connector = 'file', path = '.', format = 'csv')`)
}

func TestSystemViewsFollowGrants(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	admin, guest := server.Connect(), logIn(t, server, "guest")
	admin.Exec(`CREATE SINK ratios (x int); INSERT INTO ratios SELECT 1 / (customer - 1) FROM orders; CREATE SECRET token AS 'x'; FLUSH`)
	const seen = `SELECT (SELECT count(*) FROM freshet.queries), EXISTS (SELECT FROM freshet.batches), (SELECT count(*) FROM freshet.rejects),
		(SELECT count(*) FROM freshet.secrets), (SELECT count(*) FROM information_schema.tables WHERE table_schema = 'public')`
	guest.Expect(seen, "0 | f | 0 | 0 | 0")
	admin.Exec(`GRANT SELECT ON ratios TO guest`)
	guest.Expect(seen, "1 | t | 0 | 0 | 1")
	// A reject shows an input row, so it takes the right to read the input.
	admin.Exec(`GRANT SELECT ON orders TO guest`)
	guest.Expect(seen, "1 | t | 2 | 0 | 2")
	guest.Expect(`SELECT DISTINCT query FROM pg_stat_activity WHERE usename = 'freshet'`, "<insufficient privilege>")
}
