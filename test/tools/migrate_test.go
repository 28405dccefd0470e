package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

// migrations create a pipeline, change it while it runs, and fail half way.
var migrations = []string{`
CREATE STREAM clicks (url text NOT NULL, ts timestamptz NOT NULL DEFAULT now());
CREATE SINK hits (url text PRIMARY KEY, n bigint);
CREATE QUERY count_hits AS INSERT INTO hits SELECT url, count(*) FROM clicks GROUP BY url;
`, `
ALTER STREAM clicks ADD COLUMN country text NOT NULL DEFAULT 'unknown';
ALTER SINK hits ADD COLUMN popular boolean;
CREATE OR REPLACE QUERY count_hits AS INSERT INTO hits SELECT url, count(*), count(*) > 2 FROM clicks GROUP BY url;
CREATE MATERIALIZED VIEW by_country AS SELECT country, count(*) AS n FROM clicks GROUP BY country;
`, `
DROP SINK hits CASCADE;
CREATE TABLE half_done (id int);
INSERT INTO half_done VALUES (1);
CREATE STREAM broken (x no_such_type);
`}

// migrator is a migration tool.
type migrator struct {
	// fileName takes the version, and header begins each file.
	fileName, header string
	// up applies the files in a folder, and returns what the tool printed.
	up func(dir string) (output string, ok bool)
	// history reads the tool's own table, and gives wantHistory after the failure.
	history     string
	wantHistory []string
}

// run takes a tool through the migrations, with rows flowing in between.
func (m migrator) run(t *testing.T, server *harness.Server) {
	t.Helper()
	db, dir := server.Connect(), t.TempDir()
	apply := func(version int, wantOK bool) string {
		t.Helper()
		file := filepath.Join(dir, fmt.Sprintf(m.fileName, version))
		harness.Check(t, os.WriteFile(file, []byte(m.header+migrations[version-1]), 0o644))
		output, ok := m.up(dir)
		if ok != wantOK {
			t.Fatalf("migration %d: success is %t:\n%s", version, ok, output)
		}
		return output
	}

	apply(1, true)
	db.Exec(`INSERT INTO clicks (url) VALUES ('/a'), ('/a'); FLUSH`)
	db.Expect(`SELECT * FROM hits`, "/a | 2")

	apply(2, true)
	db.Exec(`INSERT INTO clicks (url, country) VALUES ('/a', 'NZ'); FLUSH`)
	db.Expect(`SELECT * FROM hits`, "/a | 3 | t")
	db.Expect(`SELECT * FROM by_country ORDER BY 1`, "NZ | 1", "unknown | 2")

	if output := apply(3, false); !strings.Contains(output, "no_such_type") {
		t.Errorf("the tool does not report the cause:\n%s", output)
	}
	db.ExpectError("42P01", `SELECT * FROM half_done`)
	db.Exec(`INSERT INTO clicks (url) VALUES ('/a'); FLUSH`)
	db.Expect(`SELECT * FROM hits`, "/a | 4 | t")
	db.Expect(m.history, m.wantHistory...)
}

func try(t *testing.T, program string, args ...string) (output string, ok bool) {
	t.Helper()
	process := harness.Spawn(t, harness.Command(program, args...))
	ok = process.Wait() == 0
	return process.Stdout() + process.Stderr(), ok
}

func TestGoose(t *testing.T) {
	t.Parallel()
	goose := services.GoTool(t, "goose", "github.com/pressly/goose/v3/cmd/goose@v3.30.2",
		"no_azuresql", "no_clickhouse", "no_libsql", "no_mssql", "no_mysql", "no_sqlite3", "no_vertica", "no_ydb")
	server := harness.Start(t)
	migrator{
		fileName: "%05d_step.sql", header: "-- +goose Up",
		up:      func(dir string) (string, bool) { return try(t, goose, "-dir", dir, "postgres", server.URL(), "up") },
		history: `SELECT id, version_id, is_applied FROM goose_db_version ORDER BY id`, wantHistory: []string{"1 | 0 | t", "2 | 1 | t", "3 | 2 | t"},
	}.run(t, server)
}

func TestGolangMigrate(t *testing.T) {
	t.Parallel()
	migrate := services.GoTool(t, "migrate", "github.com/golang-migrate/migrate/v4/cmd/migrate@v4.20.1", "postgres")
	server := harness.Start(t)
	migrator{
		fileName: "%d_step.up.sql",
		up:       func(dir string) (string, bool) { return try(t, migrate, "-path", dir, "-database", server.URL(), "up") },
		// As on PostgreSQL, the tool marks the version that failed.
		history: `SELECT version, dirty FROM schema_migrations`, wantHistory: []string{"3 | t"},
	}.run(t, server)
}

func TestFlyway(t *testing.T) {
	t.Parallel()
	classPath := services.JavaClassPath(t, "flyway", "org.flywaydb:flyway-core:13.13.0", "org.flywaydb:flyway-database-postgresql:13.13.0", pgJDBC)
	server := harness.Start(t)
	flyway := func(command, dir string) (string, bool) {
		output := services.Java(t, classPath, "testdata/RunFlyway.java", jdbcURL(server), dir, command)
		return output, strings.HasSuffix(output, "succeeded\n")
	}
	migrator{
		fileName: "V%d__step.sql",
		up:       func(dir string) (string, bool) { return flyway("migrate", dir) },
		history:  `SELECT version, success FROM flyway_schema_history ORDER BY installed_rank`, wantHistory: []string{"1 | t", "2 | t"},
	}.run(t, server)

	if output, ok := flyway("clean", t.TempDir()); !ok {
		t.Fatal(output)
	}
	server.Connect().Expect(`SELECT (SELECT count(*) FROM pg_class WHERE relnamespace = 'public'::regnamespace), (SELECT count(*) FROM freshet.queries)`, "0 | 0")
}
