package nexmark

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

var seconds = regexp.MustCompile(`'(\d+) seconds'`)

// read returns a file of SQL with its intervals cut to a fiftieth, so that a small input fills many windows.
func read(t *testing.T, name string) string {
	return seconds.ReplaceAllStringFunc(string(harness.Must(os.ReadFile("testdata/"+name))(t)), func(interval string) string {
		return fmt.Sprintf("'%d milliseconds'", 20*harness.Must(strconv.Atoi(seconds.FindStringSubmatch(interval)[1]))(t))
	})
}

// translations say, in order, how to write Freshet's SQL for PostgreSQL.
var translations = [][2]string{
	{`(?s)CREATE STREAM (.*?),\s*WATERMARK .*?;`, `CREATE TABLE $1);`},
	{`(?s)^.*?(CREATE MATERIALIZED VIEW .*? AS|INSERT INTO \w+)\n`, ``},
	{`LOOKUP\((\w+)\)`, `$1`},
	{`TUMBLE\((\w+, \w+), (.*?)\)`, `HOP($1, $2, $2)`},
	{`HOP\((\w+), (\w+), (.*?), (.*?)\)`, `(SELECT $1.*, window_start, window_start + $4 AS window_end
		FROM $1, generate_series(date_bin($3, $2, '1970-01-01'), $2 - $4 + INTERVAL '1 us', -$3) window_start)`},
	{`SESSION\((\w+), (\w+), (.*?), (\w+)\)`, `(SELECT *, min($2) OVER s AS window_start, max($2) OVER s + $3 AS window_end FROM (
		SELECT *, count(*) FILTER (WHERE starts) OVER (PARTITION BY $4 ORDER BY $2) AS n FROM (
			SELECT *, $2 - lag($2) OVER (PARTITION BY $4 ORDER BY $2) > $3 AS starts FROM $1) r) r
		WINDOW s AS (PARTITION BY $4, n))`},
}

func translate(sql string) string {
	for _, rule := range translations {
		sql = regexp.MustCompile(rule[0]).ReplaceAllString(sql, rule[1])
	}
	return sql
}

func TestQueriesAgreeWithPostgreSQL(t *testing.T) {
	server := harness.Start(t)
	freshet, postgres := server.Connect(), harness.Connect(t, services.StartPostgres(t, "jit=off").URL("postgres"))
	freshet.Exec(read(t, "streams.sql") + read(t, "shared.sql"))
	postgres.Exec(translate(read(t, "streams.sql")) + read(t, "shared.sql"))
	for _, stream := range []string{"person", "auction", "bid"} {
		var rows bytes.Buffer
		harness.Must(freshet.Conn.PgConn().CopyTo(t.Context(), &rows, "COPY (SELECT * FROM "+stream+") TO STDOUT"))(t)
		harness.Must(postgres.Conn.PgConn().CopyFrom(t.Context(), &rows, "COPY "+stream+" FROM STDIN"))(t)
	}
	postgres.Exec("ANALYZE")

	queries := strings.Split(read(t, "queries.sql"), "\n\n")
	if len(queries) != 23 {
		t.Fatalf("found %d queries, want q0 to q22", len(queries))
	}
	for _, query := range queries {
		freshet.Exec(query)
	}
	freshet.Exec("FLUSH")
	freshet.Eventually("SELECT name, status, error FROM freshet.queries WHERE status <> 'finished' AND name <> 'q13' OR rows_rejected > 0")

	for n, query := range queries {
		ours, theirs := fmt.Sprint("SELECT * FROM q", n), translate(query)
		switch n {
		case 10:
			ours, theirs = readBack(t, freshet, server.FileRoot), "SELECT auction, bidder, price, date_time, extra FROM bid"
		case 12:
			// The clock decides the windows, but each bid must be in one.
			ours, theirs = "SELECT bidder, sum(bids) FROM q12 GROUP BY bidder", "SELECT bidder, count(*) FROM bid GROUP BY bidder"
		}
		want := postgres.Rows(theirs)
		if extra, missing := harness.Difference(freshet.Rows(ours), want); extra != nil || missing != nil || want == nil {
			t.Errorf("q%d should have %d rows; it has %q and lacks %q", n, len(want), extra, missing)
		}
	}
}

// readBack returns a query of the files that q10 wrote, all of which must be in one minute's folder.
func readBack(t *testing.T, freshet *harness.Client, root string) string {
	const folder = "q10/day=2026-01-01/minute=0000"
	if folders := harness.Must(filepath.Glob(root + "/q10/*=*/*=*"))(t); len(folders) != 1 || folders[0] != filepath.Join(root, folder) {
		t.Fatalf("q10 wrote to %q, want %s", folders, folder)
	}
	freshet.Exec(`CREATE STREAM written (auction bigint, bidder bigint, price bigint, date_time timestamp, extra text)
		WITH (connector = 'file', format = 'json', path = '` + folder + `')`)
	return "SELECT * FROM written"
}
