package clients

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// sampleCopies reads the samples into Go values, with the ids of their copies.
func sampleCopies(t *testing.T, conn *pgx.Conn, options ...any) [][]any {
	rows := harness.Must(conn.Query(t.Context(), "SELECT * FROM samples ORDER BY id", options...))(t)
	copies := harness.Must(pgx.CollectRows(rows, pgx.CollectableRow.Values))(t)
	for _, row := range copies {
		row[0] = row[0].(int32) + 10
	}
	return copies
}

func TestPgxRoundTrips(t *testing.T) {
	f := newFixture(t)
	conn := harness.Connect(t, f.url+"&max_protocol_version=3.2").Conn
	for _, format := range []int16{pgx.TextFormatCode, pgx.BinaryFormatCode} {
		var batch pgx.Batch
		for _, row := range sampleCopies(t, conn, pgx.QueryResultFormats{format}) {
			batch.Queue(insertSample(len(row)), row...)
		}
		harness.Check(t, conn.SendBatch(t.Context(), &batch).Close())
		f.checkRoundTrip()
	}

	var columns []string
	for _, field := range harness.Must(conn.Prepare(t.Context(), "", "SELECT * FROM samples"))(t).Fields {
		columns = append(columns, field.Name)
	}
	harness.Must(conn.CopyFrom(t.Context(), pgx.Identifier{"samples"}, columns, pgx.CopyFromRows(sampleCopies(t, conn))))(t)
	f.checkRoundTrip()
}

func TestPgxInfersParametersInEveryMode(t *testing.T) {
	f := newFixture(t)
	conn := harness.Connect(t, f.url).Conn
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		var id int
		const sql = "SELECT id FROM samples WHERE id = ANY($1) AND instant < $2 LIMIT $3"
		if err := conn.QueryRow(t.Context(), sql, mode, []int32{1, 5}, time.Now(), 1).Scan(&id); err != nil || id != 1 {
			t.Errorf("%v: got %d, %v", mode, id, err)
		}
	}
}

func TestPgxRecoversThroughASavepoint(t *testing.T) {
	f := newFixture(t)
	ctx, insert := t.Context(), "INSERT INTO samples (id) VALUES ($1)"
	harness.Check(t, pgx.BeginFunc(ctx, harness.Connect(t, f.url).Conn, func(tx pgx.Tx) error {
		err := pgx.BeginFunc(ctx, tx, func(inner pgx.Tx) error {
			harness.Must(inner.Exec(ctx, insert, 3))(t)
			_, err := inner.Exec(ctx, insert, 1)
			return err
		})
		checkCode(t, err, "23505")
		_, err = tx.Exec(ctx, insert, 4)
		return err
	}))
	f.admin.Expect("SELECT id FROM samples ORDER BY id", "1", "2", "4")
}

func checkCode(t *testing.T, err error, want string) {
	t.Helper()
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

// whenSleeping waits until another session is in pg_sleep.
func (f *fixture) whenSleeping() {
	f.admin.Eventually("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sleep%'", "1")
}

func TestPgxCancels(t *testing.T) {
	f := newFixture(t)
	client := harness.Connect(t, f.url+"&max_protocol_version=3.2")
	result := make(chan error, 1)
	go func() {
		_, err := client.Conn.Exec(context.Background(), "SELECT pg_sleep($1)", 60)
		result <- err
	}()
	f.whenSleeping()
	harness.Check(t, client.Conn.PgConn().CancelRequest(t.Context()))
	checkCode(t, <-result, "57014")
	client.Expect("SELECT 1", "1")
}

func TestLimitsFailOneStatement(t *testing.T) {
	f := newFixture(t)
	client := harness.Connect(t, f.url)
	for _, link := range []string{"+1", "::int", " UNION SELECT 1"} {
		client.ExpectError("54001", "SELECT 1"+strings.Repeat(link, 200_000))
	}
	client.ExpectError("54000", "SELECT 1"+strings.Repeat(" ", 16<<20))
	client.ExpectError("54000", "SELECT length($1)", strings.Repeat("x", 64<<20))
	if got := client.Row("SELECT length($1)", strings.Repeat("x", 20<<20)); got != "20971520" {
		t.Errorf("a long parameter has the length %s", got)
	}
	client.Exec("INSERT INTO clicks VALUES ('/a')" + strings.Repeat(", ('/a')", 99_999))
	client.Expect("SELECT count(*) FROM clicks WHERE url IN ('/a'"+strings.Repeat(", '/b'", 10_000)+")", "100000")
}

func TestRolesLogInWithTheirOwnPasswords(t *testing.T) {
	f := newFixture(t)
	f.admin.Exec("CREATE ROLE reader LOGIN PASSWORD 'other'; CREATE ROLE idle PASSWORD 'other'; GRANT SELECT ON totals TO reader")
	as := func(login string) string { return strings.Replace(f.url, "freshet:"+password, login, 1) }
	for login, want := range map[string]string{"reader:" + password: "28P01", "nobody:other": "28P01", "idle:other": "28000"} {
		_, err := pgx.Connect(t.Context(), as(login))
		checkCode(t, err, want)
	}
	reader := harness.Connect(t, as("reader:other"))
	reader.Expect("SELECT current_user, count(*) FROM totals", "reader | 0")
	for _, sql := range []string{"COPY clicks TO STDOUT", "COPY clicks FROM STDIN", "SUBSCRIBE samples"} {
		reader.ExpectError("42501", sql)
	}
}
