package bench

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

// BenchmarkWrites compares a stream with a PostgreSQL table that has no index. Both sync before they reply.
func BenchmarkWrites(b *testing.B) {
	results := newTable("Load", "Freshet", "PostgreSQL", "Ratio")
	for _, load := range []struct {
		name, title string
		run         func(t testing.TB, url string) (rows int, seconds float64)
	}{
		{"insert", "single-row prepared INSERTs, 32 pgbench clients", insertRows},
		{"copy", "COPY FROM STDIN, as text", copyRows},
	} {
		b.Run(load.name, func(b *testing.B) {
			postgres := services.StartPostgres(b, "fsync=on")
			rate := func(url, kind string) float64 {
				client := harness.Connect(b, url)
				client.Exec("CREATE " + kind + " bids (" + bidColumns + ")")
				rows, seconds := load.run(b, url)
				client.Expect("SELECT count(*) FROM bids", strconv.Itoa(rows))
				client.Exec("DROP " + kind + " bids")
				return float64(rows) / seconds
			}
			var ours, theirs float64
			for range runs {
				server := harness.Start(b)
				ours = max(ours, rate(server.URL(), "STREAM"))
				server.Stop()
				theirs = max(theirs, rate(postgres.URL("postgres"), "TABLE"))
			}
			report(b, ours, "rows/s")
			results.add("%s | %.0f | %.0f | %.2f", load.title, ours, theirs, ours/theirs)
		})
	}
	results.print("Rows a second, durable before each reply; best of %d runs.", runs)
}

const insertScript = `\set auction random(1000, 100000)
\set price random(1, 1000000)
INSERT INTO bids VALUES (:auction, :client_id, :price, 'search', 'https://www.example.com/item.htm', '2026-01-01', 'nothing more');
`

func insertRows(t testing.TB, url string) (rows int, seconds float64) {
	const clients = 32
	each, script := scaled(5000), filepath.Join(t.TempDir(), "insert.sql")
	harness.Check(t, os.WriteFile(script, []byte(insertScript), 0o644))
	out := harness.Output(t, harness.Command(services.PostgresTool(t, "pgbench"), "--no-vacuum", "--protocol=prepared",
		fmt.Sprint("--client=", clients), fmt.Sprint("--transactions=", each), "--file="+script, url))
	rate := harness.Must(strconv.ParseFloat(regexp.MustCompile(`tps = ([\d.]+)`).FindStringSubmatch(out)[1], 64))(t)
	return clients * each, float64(clients*each) / rate
}

func copyRows(t testing.TB, url string) (rows int, seconds float64) {
	rows = scaled(1_000_000)
	g := generator{rand.New(rand.NewPCG(1, 1))}
	var data []byte
	for i := range rows {
		data = fmt.Appendf(data, "%d\t%d\t%d\tsearch\thttps://www.example.com/%s\t%s\t%s\n",
			i/15, i/46, g.IntN(1e6), g.word(10, 30), timeOfBid(i), g.word(25, 47))
	}
	conn := harness.Connect(t, url).Conn.PgConn()
	start := time.Now()
	harness.Must(conn.CopyFrom(t.Context(), bytes.NewReader(data), "COPY bids FROM STDIN"))(t)
	return rows, time.Since(start).Seconds()
}

// BenchmarkSubscribers checks that each of 1,000 subscribers to one sink gets every batch, in order.
func BenchmarkSubscribers(b *testing.B) {
	const subscribers = 1000
	batches := scaled(500)
	server := harness.Start(b)
	client := server.Connect()
	client.Exec("CREATE STREAM ticks (n bigint); CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM ticks")
	client.Exec("FLUSH")

	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	var readers errgroup.Group
	for range subscribers {
		changes := server.Connect().Conn.PgConn().ExecParams(ctx, "SUBSCRIBE total", nil, nil, nil, nil)
		harness.Check(b, awaitCount(changes, 0))
		readers.Go(func() (err error) {
			for count := 1; count <= batches && err == nil; count++ {
				err = awaitCount(changes, count)
			}
			return err
		})
	}
	start := time.Now()
	for range batches {
		client.Exec("INSERT INTO ticks VALUES (1); FLUSH")
	}
	harness.Check(b, readers.Wait())
	rate := float64(batches) / time.Since(start).Seconds()

	report(b, rate, "batches/s")
	results := newTable("Subscribers", "Batches a second", "Changes delivered a second", "Freshet's peak memory")
	results.add("%d | %.0f | %.0f | %d MB", subscribers, rate, rate*subscribers, int(peakMegabytes(server.PID())))
	results.print("Every subscriber got all %d batches.", batches)
}

// awaitCount reads the next row that sets the count, which must be the one wanted.
func awaitCount(changes *pgconn.ResultReader, want int) error {
	for changes.NextRow() {
		switch row := changes.Values(); {
		case string(row[1]) == "truncate", string(row[1]) == "delete":
		case string(row[2]) != strconv.Itoa(want):
			return fmt.Errorf("a subscriber got %s, want the count %d", harness.FormatRow(row), want)
		default:
			return nil
		}
	}
	_, err := changes.Close()
	return fmt.Errorf("a subscription ended before the count %d: %w", want, err)
}
