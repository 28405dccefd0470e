package oracle

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// A sink that showed one side of a transfer before the other would not balance.
func TestCreditsLessDebitsIsZeroAtEveryBatch(t *testing.T) {
	c, r := harness.Start(t).Connect(), rand.New(rand.NewPCG(harness.Seed(t), 0))
	c.Exec(`CREATE STREAM transfers (payer int, payee int, amount numeric(12,2));
		CREATE VIEW credits AS SELECT payee AS account, sum(amount) AS total, count(*) AS n FROM transfers GROUP BY payee;
		CREATE VIEW debits AS SELECT payer AS account, sum(amount) AS total FROM transfers GROUP BY payer;
		CREATE MATERIALIZED VIEW books AS
		SELECT coalesce(sum(coalesce(c.total, 0) - coalesce(d.total, 0)), 0.00) AS imbalance, coalesce(sum(c.n), 0) AS transfers
		FROM credits c FULL JOIN debits d USING (account)`)
	const flushes, statements, rows = 40, 5, 10
	for range flushes {
		for range statements {
			values := make([]string, rows)
			for i := range values {
				values[i] = fmt.Sprintf("(%d, %d, %d.%02d)", r.IntN(300), r.IntN(300), r.IntN(1000), r.IntN(100))
			}
			c.Exec("INSERT INTO transfers VALUES " + strings.Join(values, ", "))
		}
		c.Exec("FLUSH")
	}
	c.Expect("SELECT * FROM books", fmt.Sprint("0.00 | ", flushes*statements*rows))

	last := harness.Must(subscribe(c, "books", "snapshot = true", 0))(t)[0].batch
	totals := 0
	for _, next := range harness.Must(subscribe(c, "books", "since = 0", last))(t) {
		if next.op == "commit" {
			continue
		}
		if totals++; next.values[0] != "0.00" {
			t.Fatalf("the books are out of balance: %v", next)
		}
	}
	if totals < flushes {
		t.Fatalf("saw %d totals for %d flushes", totals, flushes)
	}
}
