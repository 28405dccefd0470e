package clients

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/lib/pq"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

func (f *fixture) openPq() *sql.DB {
	db := harness.Must(sql.Open("postgres", f.url))(f.t)
	f.t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	harness.Check(f.t, db.Ping())
	return db
}

func TestPqRoundTrips(t *testing.T) {
	f := newFixture(t)
	db := f.openPq()
	rows := harness.Must(db.Query("SELECT * FROM samples WHERE id < $1", 10))(t)
	columns := harness.Must(rows.ColumnTypes())(t)
	var copies [][]any
	for rows.Next() {
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		harness.Check(t, rows.Scan(targets...))
		for i, value := range row {
			// The driver gives bytes for types that it does not know, but takes bytes for bytea.
			if text, ok := value.([]byte); ok && columns[i].DatabaseTypeName() != "BYTEA" {
				row[i] = string(text)
			}
		}
		row[0] = row[0].(int64) + 10
		copies = append(copies, row)
	}
	harness.Check(t, rows.Err())

	for statement, finish := range map[string][][]any{insertSample(len(columns)): nil, "COPY samples FROM STDIN": {nil}} {
		tx := harness.Must(db.Begin())(t)
		prepared := harness.Must(tx.Prepare(statement))(t)
		for _, row := range append(copies, finish...) {
			harness.Must(prepared.Exec(row...))(t)
		}
		harness.Check(t, prepared.Close())
		harness.Check(t, tx.Commit())
		f.checkRoundTrip()
	}
}

func TestPqGoesOnAfterAnErrorAndCancels(t *testing.T) {
	f := newFixture(t)
	db := f.openPq()
	expect := func(err error, want string) {
		t.Helper()
		if failure, ok := errors.AsType[*pq.Error](err); !ok || string(failure.Code) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := db.Exec("SELECT 1 / $1", 0)
	expect(err, "22012")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := db.ExecContext(ctx, "SELECT pg_sleep(60)")
		result <- err
	}()
	f.whenSleeping()
	cancel()
	expect(<-result, "57014")
}
