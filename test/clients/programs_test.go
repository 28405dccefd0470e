package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// TestPrograms runs the programs in testdata. Each makes its own checks, and copies the samples.
func TestPrograms(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]func(*testing.T) *exec.Cmd{
		"psycopg text":   func(t *testing.T) *exec.Cmd { return python(t, "testdata/with_psycopg.py", "text") },
		"psycopg binary": func(t *testing.T) *exec.Cmd { return python(t, "testdata/with_psycopg.py", "binary") },
		"psycopg2":       func(t *testing.T) *exec.Cmd { return python(t, "testdata/with_psycopg2.py") },
		"ADBC":           func(t *testing.T) *exec.Cmd { return python(t, "testdata/with_adbc.py") },
		"node-postgres":  func(t *testing.T) *exec.Cmd { return node(t, "testdata/with_node.js") },
		"pgJDBC":         func(t *testing.T) *exec.Cmd { return java(t, "testdata/WithJdbc.java") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.run(command(t))
			f.checkRoundTrip()
		})
	}
}

// TestManual runs the programs in docs/clients.md, which follow the changes of totals.
func TestManual(t *testing.T) {
	t.Parallel()
	manual := harness.Must(os.ReadFile(filepath.Join(harness.Root(t), "docs", "clients.md")))(t)
	for language, command := range map[string]func(*testing.T, string) *exec.Cmd{
		"go":   goProgram,
		"py":   func(t *testing.T, path string) *exec.Cmd { return python(t, path) },
		"java": java,
		"js":   node,
	} {
		t.Run(language, func(t *testing.T) {
			block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(manual)
			if block == nil {
				t.Fatal("the manual has no such program")
			}
			path := filepath.Join(t.TempDir(), "Follow."+language)
			harness.Check(t, os.WriteFile(path, block[1], 0o644))

			f := newFixture(t)
			f.admin.Exec("INSERT INTO clicks VALUES ('/a'); FLUSH")
			follower := harness.Spawn(t, f.aim(command(t, path)))
			follower.Await(`\d+ \w+ /a 1\n`)
			f.admin.Exec("INSERT INTO clicks VALUES ('/a')")
			follower.Await(`\d+ upsert /a 2\n`)

			follower.Kill()
			f.admin.Eventually("SELECT count(*) FROM pg_stat_activity", "1")
		})
	}
}
