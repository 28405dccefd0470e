package server

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// command starts the binary in a new folder that holds these files, and is also its temporary folder.
func command(t *testing.T, files map[string]string, args ...string) (p *harness.Process, dir string) {
	cmd := harness.Command(harness.Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Env, "TMPDIR="+cmd.Dir)
	for name, text := range files {
		harness.WriteFile(t, filepath.Join(cmd.Dir, name), []byte(text))
	}
	return harness.Spawn(t, cmd), cmd.Dir
}

func TestRunPrintsFinishedResults(t *testing.T) {
	t.Parallel()
	p, _ := command(t, map[string]string{
		"sales.csv": "item,ts\npen,2026-01-01 10:00:10\npen,2026-01-01 10:00:20\nink,2026-01-01 10:01:00\n",
		"report.sql": "\ufeff" + `
			CREATE STREAM sales (item text, ts timestamp, WATERMARK FOR ts AS ts)
				WITH (connector = 'file', path = 'sales.csv', format = 'csv', bounded = true);
			CREATE SINK sold (minute time, item text, n bigint);
			INSERT INTO sold SELECT window_start::time, item, count(*) FROM TUMBLE(sales, ts, INTERVAL '1 minute') GROUP BY window_start, item;
			CREATE STREAM pushed (n int);
			CREATE MATERIALIZED VIEW never_finishes AS SELECT * FROM pushed;
			SELECT * FROM sold ORDER BY minute;`,
	}, "run", "report.sql")
	const want = "minute    item  n\n10:00:00  pen   2\n10:01:00  ink   1\n\n"
	if p.Wait() != 0 || p.Stdout() != want || !strings.Contains(p.Stderr(), "sold: finished, 3 rows in, 2 out") {
		t.Errorf("got\n%s%s\nwant\n%s", p.Stdout(), p.Stderr(), want)
	}
}

func TestRunFollowsAFolderUntilInterrupted(t *testing.T) {
	t.Parallel()
	p, dir := command(t, map[string]string{"1.json": `{"word":"first"}`, "follow.sql": `
		CREATE STREAM words (word text) WITH (connector = 'file', path = '*.json', format = 'json');
		CREATE SINK shown (word text) WITH (connector = 'stdout');
		INSERT INTO shown SELECT * FROM words;`}, "run", "follow.sql")
	p.Await("first")
	harness.WriteFile(t, filepath.Join(dir, "2.json"), []byte(`{"word":"second"}`))
	p.Await("second")
	p.Signal(syscall.SIGINT)
	expectRefusal(t, p, "interrupted")
}

func TestRunReportsFailures(t *testing.T) {
	t.Parallel()
	for script, reason := range map[string]string{
		"SELECT 1;\nSELEC 2;":                        "bad.sql:2: ERROR 42601",
		"SELECT 1;\n\nSELECT *\nFROM absent;":        "bad.sql:4: ERROR 42P01",
		"SELECT 1;\nSELECT 1;\nSELECT 1 / 0;":        "bad.sql:3: ERROR 22012",
		"BEGIN; CREATE TABLE t (n int);":             "BEGIN has no COMMIT",
		"CREATE TABLE t (n int); COPY t FROM STDIN;": "COPY in a script is not supported",
		`CREATE STREAM s (n int); INSERT INTO s VALUES (0);
		 CREATE MATERIALIZED VIEW v WITH (on_error = 'fail') AS SELECT 1 / n FROM s;`: "division by zero",
	} {
		p, _ := command(t, map[string]string{"bad.sql": script}, "run", "bad.sql")
		expectRefusal(t, p, reason)
	}
}

func TestDemoChangesLiveAndLeavesNothing(t *testing.T) {
	t.Parallel()
	p, dir := command(t, nil, "demo", "--listen", "127.0.0.1:0", "--http", "")
	address := p.Await(`psql -h (\S+) -p (\d+) -U freshet`)
	p.Await(`/home +\d+ +\d+\n`)
	client := harness.Connect(t, "postgres://freshet@"+address[1]+":"+address[2]+"/freshet")
	before := client.Row("SELECT sum(clicks) FROM visits")
	client.Eventually("SELECT sum(clicks) > "+before+" FROM visits", "t")
	p.Signal(syscall.SIGINT)
	if code, left := p.Wait(), harness.Must(os.ReadDir(dir))(t); code != 0 || len(left) > 0 {
		t.Errorf("the demo ended with code %d and left %v\n%s", code, left, p.Stderr())
	}
}

func TestInformativeCommands(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"version": "freshet ", "completion bash": "complete ", "serve --help": "--file-root", "__complete serve --log-level w": "warn",
	} {
		if out := harness.Output(t, harness.Command(harness.Binary(t), strings.Fields(args)...)); !strings.Contains(out, want) {
			t.Errorf("freshet %s printed %q", args, out)
		}
	}
}

func TestMistypedCommandsFail(t *testing.T) {
	t.Parallel()
	for args, reason := range map[string]string{"checkpoint verfy": "unknown command", "checkpoint": "needs inspect or verify", "run": "run FILE.sql"} {
		p, _ := command(t, nil, strings.Fields(args)...)
		expectRefusal(t, p, reason)
	}
}
