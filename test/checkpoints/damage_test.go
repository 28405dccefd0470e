// Package checkpoints_test checks the commands that read, check and copy a server's storage.
package checkpoints_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

const pipeline = `CREATE STREAM s (k int, note text); CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
	CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM s`

func freshet(t *testing.T, wantExit int, args ...string) string {
	t.Helper()
	process := harness.Spawn(t, harness.Command(harness.Binary(t), args...))
	if exit := process.Wait(); exit != wantExit {
		t.Fatalf("freshet %v exited %d, want %d:\n%s%s", args, exit, wantExit, process.Stdout(), process.Stderr())
	}
	return process.Stdout() + process.Stderr()
}

func mustContain(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

// flip changes one bit of the last place where a file that matches has the text, or of its last byte.
func flip(t *testing.T, pattern, text string) {
	t.Helper()
	paths := harness.Must(filepath.Glob(pattern))(t)
	if len(paths) != 1 {
		t.Fatalf("%s matches %v", pattern, paths)
	}
	data := harness.Must(os.ReadFile(paths[0]))(t)
	data[min(bytes.LastIndex(data, []byte(text)), len(data)-1)] ^= 1
	harness.WriteFile(t, paths[0], data)
}

func TestInspectSaysWhatEachBatchRead(t *testing.T) {
	server := harness.Start(t)
	server.Connect().Exec(pipeline + "; INSERT INTO s VALUES (1), (2), (2); FLUSH")
	mustContain(t, freshet(t, 0, "checkpoint", "inspect", "--data", server.DataDir),
		"Query counts writes to counts", "(Aggregate) holds 2 rows", `{"s":{"after":0,"through":1}}`)
	var report struct {
		Relations []struct {
			Name string
			Rows int
		}
	}
	harness.Check(t, json.Unmarshal([]byte(freshet(t, 0, "checkpoint", "inspect", "--json", "--data", server.DataDir)), &report))
	if got := fmt.Sprint(report.Relations); got != "[{s 3} {counts 2} {total 1}]" {
		t.Fatalf("got relations %s", got)
	}
	freshet(t, 0, "checkpoint", "verify", "--data", server.DataDir)
	mustContain(t, freshet(t, 1, "checkpoint", "verify", "--data", filepath.Join(t.TempDir(), "absent")), "absent")
}

func TestTheWayBackFromDamagedStateWorks(t *testing.T) {
	server := harness.Start(t)
	server.Connect().Exec(pipeline + "; INSERT INTO s SELECT generate_series(1, 100); FLUSH")
	good := server.Connect().Row("SELECT batch FROM freshet.queries WHERE name = 'counts'")
	server.Restart()
	server.Connect().Exec("PAUSE QUERY total; INSERT INTO s VALUES (1); FLUSH; RESUME QUERY total")
	server.Stop()
	var next int
	harness.Must(fmt.Sscan(good, &next))(t)
	// The first query's folder sorts first, and its newest object starts after the restart.
	objects := harness.Must(filepath.Glob(filepath.Join(server.DataDir, "checkpoint", fmt.Sprintf("query+*+state+%d-*", next+1))))(t)
	flip(t, objects[0], "")

	report := freshet(t, 1, "checkpoint", "verify", "--data", server.DataDir)
	mustContain(t, report, `the state of query "counts"`, "The last good batch is "+good)
	server.Start()
	client := server.Connect()
	client.Eventually("SELECT name, status FROM freshet.queries ORDER BY name", "counts | failed", "total | running")
	client.Exec(regexp.MustCompile(`Run: (.*)`).FindStringSubmatch(report)[1])
	client.Exec("FLUSH")
	client.Expect("SELECT count(*), sum(n) FROM counts", "100 | 101")
}

func TestADamagedLogIsRefusedAndCanBeSalvaged(t *testing.T) {
	server := harness.Start(t)
	client := server.Connect()
	client.Exec(pipeline)
	for _, note := range []string{"kept", "to be damaged", "after", "last"} {
		client.Exec("INSERT INTO s VALUES (1, $1)", note)
	}
	server.Kill()
	flip(t, filepath.Join(server.DataDir, "wal", "*.segment"), "to be damaged")

	mustContain(t, freshet(t, 1, "serve", "--data", server.DataDir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"), ".segment", "verify")
	mustContain(t, freshet(t, 1, "checkpoint", "verify", "--data", server.DataDir), "The last good record", "--salvage")
	salvaged := harness.New(t)
	freshet(t, 1, "restore", server.DataDir, "--data", salvaged.DataDir)
	freshet(t, 0, "restore", server.DataDir, "--data", salvaged.DataDir, "--salvage")
	salvaged.Start()
	client = salvaged.Connect()
	client.Exec("FLUSH")
	client.Expect("SELECT note, n FROM s, counts", "kept | 1")
}

func TestAFlippedBitInAStreamIsNeverServed(t *testing.T) {
	server := harness.Start(t)
	server.Connect().Exec("CREATE STREAM s (note text); INSERT INTO s VALUES ('precious')")
	server.Stop()
	flip(t, filepath.Join(server.DataDir, "checkpoint", "relation+*"), "precious")
	mustContain(t, freshet(t, 1, "checkpoint", "verify", "--data", server.DataDir), `stream "s"`, "Restore a backup")
	server.Start()
	server.Connect().ExpectError("XX001", "SELECT * FROM s")
}

func TestABackupOfABusyServerIsOneMoment(t *testing.T) {
	server := harness.Start(t)
	client, writer := server.Connect(), server.Connect()
	client.Exec(pipeline + "; CREATE TABLE sent (n int); INSERT INTO sent VALUES (0)")
	const write = "INSERT INTO s SELECT g, repeat('x', 20000) FROM generate_series(1, 50) g; UPDATE sent SET n = n + 50"
	written := make(chan error, 1)
	go func() {
		var err error
		for n := 0; n < 100 && err == nil; n++ {
			_, err = writer.Try(write)
		}
		written <- err
	}()
	client.Eventually("SELECT n >= 2500 FROM sent", "t")
	backup, restored := filepath.Join(t.TempDir(), "backup"), harness.New(t)
	freshet(t, 0, "backup", "--data", server.DataDir, backup)
	harness.Check(t, <-written)
	mustContain(t, freshet(t, 1, "restore", backup, "--data", server.DataDir), "already holds")
	freshet(t, 0, "restore", backup, "--data", restored.DataDir)
	freshet(t, 0, "checkpoint", "verify", "--data", restored.DataDir)
	restored.Start()
	client = restored.Connect()
	client.Exec("FLUSH")
	client.Expect("SELECT n >= 2500, n = (SELECT count(*) FROM s), n = (SELECT sum(n) FROM counts) FROM sent", "t | t | t")
}
