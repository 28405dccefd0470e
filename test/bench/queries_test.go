package bench

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

const (
	duckDBVersion = "1.5.1"
	// Each rate is the best of this many runs.
	runs = 3
)

var scale = flag.Float64("scale", 1, "the size of each benchmark's input, as a share of the full size")

func scaled(full int) int { return max(1, int(float64(full)**scale)) }

// TestQueriesAgreeWithDuckDB checks the benchmark's answers on a small input.
func TestQueriesAgreeWithDuckDB(t *testing.T) {
	dir := input(t, 200_000)
	for _, q := range queries {
		t.Run(q.name, func(t *testing.T) {
			t.Parallel()
			_, digest := runDuckDB(t, dir, q)
			checkAnswer(t, dir, q, digest)
		})
	}
}

func BenchmarkQueries(b *testing.B) {
	bids := scaled(fullBids)
	dir := input(b, bids)
	results := newTable("Query", "Freshet", "DuckDB "+duckDBVersion, "Ratio", "Freshet's peak memory")
	var logOurs, logTheirs, count float64
	for _, q := range queries {
		b.Run(q.name, func(b *testing.B) {
			var ours, theirs float64
			var peak int
			var digest string
			for range runs {
				var seconds float64
				seconds, digest = runDuckDB(b, dir, q)
				theirs = max(theirs, float64(bids)/seconds/1e6)
				seconds, memory := runFreshet(b, dir, q, digest)
				ours, peak = max(ours, float64(bids)/seconds/1e6), max(peak, memory)
			}
			checkAnswer(b, dir, q, digest)
			report(b, ours, "Mbids/s")
			results.add("%s | %.2f | %.2f | %.2f | %d MB", q.name, ours, theirs, ours/theirs, peak/1e6)
			logOurs, logTheirs, count = logOurs+math.Log(ours), logTheirs+math.Log(theirs), count+1
		})
	}
	ours, theirs := math.Exp(logOurs/count), math.Exp(logTheirs/count)
	results.add("geometric mean | %.2f | %.2f | %.2f |", ours, theirs, ours/theirs)
	results.print("Millions of bids a second: %d bids, %d cores, best of %d runs, answers equal.", bids, runtime.NumCPU(), runs)
}

// runDuckDB times the digest of the query, which makes DuckDB compute every column without storing any.
func runDuckDB(t testing.TB, dir string, q query) (seconds float64, digest string) {
	args := []string{"time_duckdb.py"}
	for name, columns := range streams {
		args = append(args, fmt.Sprintf("CREATE VIEW %s AS FROM read_json('%s/%[1]s/*.json', format = 'newline_delimited', columns = {%[3]s})",
			name, dir, eachColumn(columns, func(name, typ string) string { return name + ": '" + typ + "'" })))
	}
	args = append(args, q.digest(cmp.Or(q.duckDB, q.sql), "epoch_ms(%s)"))
	python := filepath.Join(services.PythonEnv(t, "duckdb", "duckdb=="+duckDBVersion), "python")
	elapsed, digest, _ := strings.Cut(strings.TrimSpace(harness.Output(t, harness.Command(python, args...))), "\n")
	return harness.Must(strconv.ParseFloat(elapsed, 64))(t), digest
}

func startServer(t testing.TB, dir string) (*harness.Server, *harness.Client) {
	server := harness.Start(t, "--file-root", dir)
	client := server.Connect()
	client.Timeout = 10 * time.Minute
	for name, columns := range streams {
		client.Exec(fmt.Sprintf(`CREATE STREAM %s (%s, WATERMARK FOR ts AS ts - INTERVAL '4 seconds')
			WITH (connector = 'file', path = '%[1]s', format = 'json', bounded = true)`, name, columns))
	}
	return server, client
}

func awaitEnd(client *harness.Client) {
	client.Exec("FLUSH")
	client.Eventually("SELECT status, rows_rejected FROM freshet.queries", "finished | 0")
}

// runFreshet times the query from its submission to its end, on a new server with the default settings.
func runFreshet(t testing.TB, dir string, q query, digest string) (seconds float64, peakMemory int) {
	server, client := startServer(t, dir)
	defer server.Stop()
	client.Exec(q.createSink("WITH (connector = 'blackhole')"))
	start := time.Now()
	client.Exec("INSERT INTO result " + q.sql)
	awaitEnd(client)
	seconds = time.Since(start).Seconds()
	if rows, _, _ := strings.Cut(digest, " "); q.key == "" {
		client.Expect("SELECT rows_out FROM freshet.queries", rows)
	}
	return seconds, residentPeak(server.PID())
}

// checkAnswer runs the query again, since the timed run discards its rows.
func checkAnswer(t testing.TB, dir string, q query, digest string) {
	server, client := startServer(t, dir)
	defer server.Stop()
	const millis = "(extract(epoch FROM %s) * 1000)::bigint"
	if strings.Contains(q.sql, "GROUP BY") {
		client.Exec(q.createSink("") + "; INSERT INTO result " + q.sql)
		client.Exec("CREATE VIEW digest AS " + q.digest("SELECT * FROM result", millis))
	} else { // the result may be as large as the input, so it is not stored
		client.Exec("CREATE MATERIALIZED VIEW digest AS " + q.digest(q.sql, millis))
	}
	awaitEnd(client)
	client.Expect("SELECT * FROM digest", digest)
}

// residentPeak returns the most bytes that a process has had in memory, or 0 where there is no /proc to ask.
func residentPeak(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	kibibytes := 0
	if match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); match != nil {
		kibibytes, _ = strconv.Atoi(string(match[1]))
	}
	return kibibytes << 10
}
