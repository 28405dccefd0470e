package server

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// expectRefusal checks that a process fails, and says why.
func expectRefusal(t *testing.T, p *harness.Process, reason string) {
	t.Helper()
	if code := p.Wait(); code != 1 || !strings.Contains(p.Stderr(), reason) {
		t.Errorf("got exit code %d and %q, want 1 and %q", code, p.Stderr(), reason)
	}
}

func TestSecondServerOnAFolderIsRefused(t *testing.T) {
	t.Parallel()
	first := harness.Start(t)
	client := first.Connect()
	client.Exec("CREATE STREAM s (n int); INSERT INTO s VALUES (1)")

	second := harness.New(t)
	second.DataDir = first.DataDir
	expectRefusal(t, second.Launch(), first.DataDir)

	client.Exec("INSERT INTO s VALUES (2)")
	first.Kill()
	second.Start()
	second.Connect().Expect("SELECT n FROM s ORDER BY n", "1", "2")
}

func TestBadFlagsAreRefused(t *testing.T) {
	t.Parallel()
	busy := harness.Start(t).Address
	for flag, reason := range map[string]string{
		"--listen=" + busy:      "address already in use",
		"--http=" + busy:        "--http",
		"--listen=0.0.0.0:0":    "beyond loopback",
		"--http-host=a:80":      "no scheme or port",
		"--memory=lots":         "want a size",
		"--memory=4":            "want a size",
		"--workers=-1":          "want 1 or more",
		"--file-root=absent":    "is not a folder",
		"--init=absent.sql":     "absent.sql",
		"--tls-cert=cert.pem":   "go together",
		"--log-format=xml":      "want text or json",
		"--wal=nonesuch://here": "nonesuch",
		"--data=":               "needs a folder",
		"--nonesuch":            "freshet serve --help",
	} {
		expectRefusal(t, harness.New(t, flag).Launch(), reason)
	}
}

func TestEnvironmentSetsFlags(t *testing.T) {
	t.Parallel()
	server := harness.New(t)
	server.Env = []string{"FRESHET_PASSWORD=open sesame", "FRESHET_LISTEN=overridden by the flag"}
	server.Start()
	if _, err := pgx.Connect(t.Context(), server.URL()); err == nil {
		t.Fatal("logged in without the password")
	}
	server.Password = "open sesame"
	server.Connect().Expect("SELECT 1", "1")
	if server.Stop(); strings.Contains(server.Stderr(), server.Password) {
		t.Error("the log shows the password")
	}
	server.Env = []string{"FRESHET_MEMORY=lots"}
	expectRefusal(t, server.Launch(), "FRESHET_MEMORY")
}

func TestInitScriptRunsOnce(t *testing.T) {
	t.Parallel()
	server := harness.New(t, "--init", "init.sql")
	server.WriteFile("init.sql", []byte("CREATE STREAM s (n int);\nINSERT INTO s VALUES (1);"))
	server.Start()
	server.Restart()
	server.Connect().Expect("SELECT * FROM s", "1")
}

func TestAHalfRunInitScriptIsReported(t *testing.T) {
	t.Parallel()
	server := harness.New(t, "--init", "init.sql")
	server.WriteFile("init.sql", []byte("CREATE TABLE t (n int); SELECT 1 / 0;"))
	expectRefusal(t, server.Launch(), "will not run again")
	server.Launch().Await("not running the init script")
}

func TestLogAndCheckpointsAreTheWholeServer(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--wal", t.TempDir(), "--checkpoint", t.TempDir())
	server.Connect().Exec("CREATE STREAM s (n int); CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM s; INSERT INTO s VALUES (1), (2); FLUSH")
	server.DataDir = filepath.Join(t.TempDir(), "elsewhere")
	server.Crash()
	server.Connect().Expect("INSERT INTO s VALUES (4); FLUSH; SELECT * FROM v", "7")
}
