package server

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

const crashPipeline = `
	CREATE STREAM events (write bigint NOT NULL, part bigint NOT NULL);
	CREATE SINK copied (write bigint, part bigint);
	INSERT INTO copied SELECT * FROM events;
	CREATE SINK per_key (k bigint PRIMARY KEY, n bigint, total numeric);
	INSERT INTO per_key SELECT write % 101, count(*), sum(write) FROM events GROUP BY 1;
	CREATE SINK per_part (part bigint, n bigint) WITH (mode = 'complete');
	INSERT INTO per_part SELECT part, count(*) FROM events GROUP BY part ORDER BY part;
	CREATE MATERIALIZED VIEW of_upserts AS SELECT sum(n) AS n, sum(total) AS total FROM per_key;
	CREATE MATERIALIZED VIEW of_appends AS SELECT count(*) AS n, sum(write) AS total FROM copied;`

// Each write has three rows, which must appear together or not at all.
const rowsPerWrite = 3

var waysToWrite = []func(context.Context, *pgx.Conn, int64) error{
	func(ctx context.Context, conn *pgx.Conn, id int64) error {
		_, err := conn.Exec(ctx, "INSERT INTO events VALUES ($1, 1), ($1, 2), ($1, 3)", id)
		return err
	},
	func(ctx context.Context, conn *pgx.Conn, id int64) error {
		_, err := conn.CopyFrom(ctx, pgx.Identifier{"events"}, []string{"write", "part"}, pgx.CopyFromRows([][]any{{id, 1}, {id, 2}, {id, 3}}))
		return err
	},
	func(ctx context.Context, conn *pgx.Conn, id int64) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, fmt.Sprintf("INSERT INTO events VALUES (%d, 1); INSERT INTO events VALUES (%[1]d, 2), (%[1]d, 3)", id))
			return err
		})
	},
}

// ledger is what clients have been told, which the server must honour whatever happens to it.
type ledger struct {
	t             *testing.T
	server        *harness.Server
	lastID, acks  atomic.Int64
	acknowledged  sync.Map
	greatestCount int
}

func newLedger(t *testing.T) *ledger {
	l := &ledger{t: t, server: harness.Start(t)}
	l.server.Connect().Exec(crashPipeline)
	return l
}

// interrupt calls stop while clients are busy, at a random moment.
func (l *ledger) interrupt(random *rand.Rand, stop func()) {
	var clients sync.WaitGroup
	defer clients.Wait()
	defer l.server.Kill()
	for i := range 2 * len(waysToWrite) {
		conn := l.server.Connect().Conn
		clients.Go(func() { l.repeat(func() error { return l.write(conn, waysToWrite[i%len(waysToWrite)]) }) })
	}
	reader := l.server.Connect()
	clients.Go(func() { l.repeat(func() error { return l.read(reader) }) })

	target := l.acks.Load() + random.Int64N(200)
	harness.Until(l.t, "the writers have made progress", func() bool { return l.acks.Load() >= target })
	time.Sleep(time.Duration(random.Int64N(int64(5 * time.Millisecond))))
	stop()
}

// repeat runs step until the server goes away. Any other error fails the test.
func (l *ledger) repeat(step func() error) {
	err := step()
	for err == nil {
		err = step()
	}
	const operatorIntervention = "57"
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && !strings.HasPrefix(failure.Code, operatorIntervention) {
		l.t.Error(err)
	}
}

func (l *ledger) write(conn *pgx.Conn, send func(context.Context, *pgx.Conn, int64) error) error {
	id := l.lastID.Add(1)
	if err := send(l.t.Context(), conn, id); err != nil {
		return err
	}
	l.acknowledged.Store(id, true)
	l.acks.Add(1)
	return nil
}

// read checks that a sink never shows part of a write, nor takes back what it has shown.
func (l *ledger) read(client *harness.Client) error {
	rows, err := client.Try("SELECT coalesce(sum(n), 0) FROM per_key")
	if err != nil {
		return err
	}
	count, _ := strconv.Atoi(rows[0])
	if count < l.greatestCount || count%rowsPerWrite != 0 {
		l.t.Errorf("a sink counts %d rows, after %d, in writes of %d", count, l.greatestCount, rowsPerWrite)
	}
	l.greatestCount = count
	return nil
}

// audit checks the stream against the ledger, and every sink against the
// stream. A write that got no reply may be there or not.
func (l *ledger) audit() {
	client := l.server.Connect()
	client.Exec("FLUSH")
	const perWrite = "SELECT write, count(*), sum(part) FROM %s GROUP BY write ORDER BY write"
	stored := client.Rows(fmt.Sprintf(perWrite, "events"))
	var found, total int64
	for _, row := range stored {
		text, whole := strings.CutSuffix(row, " | 3 | 6")
		if !whole {
			l.t.Fatalf("a write is torn or repeated: %s", row)
		}
		id := harness.Must(strconv.ParseInt(text, 10, 64))(l.t)
		if _, ok := l.acknowledged.Load(id); ok {
			found++
		}
		total += id * rowsPerWrite
	}
	if found != l.acks.Load() {
		l.t.Fatalf("the stream has %d of %d acknowledged writes", found, l.acks.Load())
	}
	client.Expect(fmt.Sprintf(perWrite, "copied"), stored...)
	client.Expect("SELECT * FROM per_key ORDER BY k", client.Rows("SELECT write % 101, count(*), sum(write) FROM events GROUP BY 1 ORDER BY 1")...)
	client.Expect("SELECT n FROM per_part", strconv.Itoa(len(stored)), strconv.Itoa(len(stored)), strconv.Itoa(len(stored)))
	for _, view := range []string{"of_upserts", "of_appends"} {
		client.Expect("SELECT * FROM "+view, fmt.Sprintf("%d | %d", len(stored)*rowsPerWrite, total))
	}
	client.Expect("SELECT name, error FROM freshet.queries WHERE status <> 'running' OR rows_rejected > 0")
}

func TestAcknowledgedRowsSurviveKills(t *testing.T) {
	t.Parallel()
	random, l := rand.New(rand.NewPCG(harness.Seed(t), 0)), newLedger(t)
	for kill := 1; kill <= harness.Rounds(50, 1000); kill++ {
		l.interrupt(random, l.server.Kill)
		if kill%5 == 0 { // and again, during recovery
			recovering := l.server.Launch()
			time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
			recovering.Kill()
		}
		l.server.Flags = []string{fmt.Sprint("--workers=", 1+random.IntN(4))}
		if l.server.Start(); kill%10 == 0 {
			l.audit()
		}
	}
	t.Logf("%d acknowledged writes", l.acks.Load())
}

func TestSIGTERMStopsABusyServerCleanly(t *testing.T) {
	t.Parallel()
	random, l := rand.New(rand.NewPCG(harness.Seed(t), 0)), newLedger(t)
	for range harness.Rounds(5, 100) {
		l.server.Connect().Exec("BEGIN; INSERT INTO events VALUES (0, 0)")
		subscriber := l.server.Connect().Conn.PgConn()
		subscriber.ExecParams(t.Context(), "SUBSCRIBE copied", nil, nil, nil, nil)
		l.interrupt(random, l.server.Stop)
		if log := l.server.Stderr(); strings.Contains(log, "level=ERROR") {
			t.Errorf("a clean stop logged an error:\n%s", log)
		}
		l.server.Start()
	}
	l.audit()
}

// Files are read again after a crash, and windows close by the offset log's watermarks, so no window may be lost or repeated.
func TestFileWindowsSurviveKills(t *testing.T) {
	t.Parallel()
	const rowsPerFile, keys = 6000, 5
	random, server := rand.New(rand.NewPCG(harness.Seed(t), 0)), harness.Start(t)
	server.WriteFile("in/.keep", nil)
	server.Connect().Exec(`
		CREATE STREAM events (k int, ts timestamp, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = 'in', format = 'csv');
		CREATE SINK minutes (since timestamp, k int, n bigint);
		INSERT INTO minutes SELECT window_start, k, count(*) FROM TUMBLE(events, ts, INTERVAL '1 minute') GROUP BY 1, 2`)
	files := harness.Rounds(12, 200)
	for file := range files {
		data := []byte("k,ts\nbad,row\n")
		for second := file * rowsPerFile; second < (file+1)*rowsPerFile; second++ {
			data = fmt.Appendf(data, "%d,%s\n", second%keys, time.Unix(int64(second), 0).UTC().Format(time.DateTime))
		}
		server.WriteFile(fmt.Sprintf("in/%04d.csv%s", file, []string{"", ".gz"}[file%2]), data)
		server.Connect().Conn.PgConn().Exec(t.Context(), "FLUSH")
		time.Sleep(time.Duration(random.Int64N(int64(15 * time.Millisecond))))
		server.Crash()
	}
	client := server.Connect()
	client.Exec("FLUSH")
	closed := (files*rowsPerFile/60 - 1) * keys
	client.Expect("SELECT count(*), min(n), max(n) FROM minutes", fmt.Sprintf("%d | 12 | 12", closed))
	client.Expect("SELECT since, k FROM minutes GROUP BY 1, 2 HAVING count(*) > 1")
	client.Expect("SELECT reason, count(*) FROM freshet.rejects GROUP BY 1", fmt.Sprint("decode | ", files))
}
