// Package examples runs the scripts in docs/examples.
package examples

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

func slidingWindow(t *testing.T) string {
	t.Helper()
	script, err := os.ReadFile("../../docs/examples/sliding_window.sql")
	if err != nil {
		t.Fatal(err)
	}
	return string(script)
}

func TestSlidingWindowNeedsABound(t *testing.T) {
	unbounded := strings.Replace(slidingWindow(t), "WITH (state_ttl = '2 minutes')", "", 1)
	refusal := harness.Start(t).Connect().ExpectError("42P17", unbounded)
	if !strings.Contains(refusal.Detail, "Dedup") || !strings.Contains(refusal.Hint, "state_ttl") {
		t.Errorf("the refusal does not name the operator and the fix: %s %s", refusal.Detail, refusal.Hint)
	}
}

func TestSlidingWindowStateIsLevel(t *testing.T) {
	server := harness.Start(t)
	client := server.Connect()
	want := []string{
		"boiler | 2025-03-01 10:01:00+00 | 60 | 90 | 60 | 150 | 2 | 75.00 | {hot,ok} | 2",
		"boiler | 2025-03-01 10:02:00+00 | 60 | 90 | 60 | 210 | 3 | 70.00 | {hot,ok} | 2",
	}
	if got := client.Rows(slidingWindow(t)); !slices.Equal(got, want) {
		t.Fatalf("the example gives %q, want %q", got, want)
	}

	// Each round is 1,000 seconds of 50 readings a second, all sent through both gateways.
	const rounds, perRound = 10, 50_000
	var rows, bytes []int
	for round := range rounds {
		readings := fmt.Sprintf(`SELECT 100 + n, 'sensor ' || n %% 20, 'ok', n %% 7, TIMESTAMPTZ '2025-03-02Z' + n * INTERVAL '20 ms'
			FROM generate_series(%d, %d) n`, round*perRound, (round+1)*perRound-1)
		client.Exec("INSERT INTO north " + readings + "; INSERT INTO south " + readings + "; FLUSH")
		rows, bytes = append(rows, statistic(t, client, "state_rows")), append(bytes, statistic(t, client, "state_bytes"))
		if round == rounds/2 {
			server.Crash()
			client = server.Connect()
		}
	}
	for name, sizes := range map[string][]int{"rows": rows, "bytes": bytes} {
		if early, late := slices.Max(sizes[:3]), slices.Max(sizes[3:]); early == 0 || late > early*3/2 {
			t.Errorf("state %s grow: %v", name, sizes)
		}
	}
	// Every window that the load fills has 15,000 readings over its 20 sensors.
	client.Expect(`SELECT min(readings), max(readings), count(*) FROM summaries WHERE until >= '2025-03-02 00:05Z'`, "750 | 750 | 3240")
	client.Expect("SELECT count(*) FROM freshet.rejects", "0")
}

func statistic(t *testing.T, client *harness.Client, column string) int {
	t.Helper()
	n, err := strconv.Atoi(client.Row("SELECT " + column + " FROM freshet.queries"))
	if err != nil {
		t.Fatal(err)
	}
	return n
}
