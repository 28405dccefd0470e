package clients

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

func (f *fixture) psql(commands ...string) *exec.Cmd {
	args := []string{"--no-psqlrc", "--quiet", "--no-align", "--tuples-only", f.url + "&channel_binding=require"}
	for _, command := range commands {
		args = append(args, "--command", command)
	}
	cmd := harness.Command(services.PostgresTool(f.t, "psql"), args...)
	cmd.Env = append(cmd.Env, "PGCLIENTENCODING=UTF8")
	return cmd
}

func TestPsqlCopiesEveryType(t *testing.T) {
	f := newFixture(t)
	file := filepath.Join(t.TempDir(), "samples")
	for _, options := range []string{"", "csv header", "with delimiter as '|' null as 'nil'", "(format csv, quote '''', escape '\\')", "binary"} {
		f.run(f.psql(
			"UPDATE samples SET id = id + 10",
			`\copy samples to '`+file+`' `+options,
			"UPDATE samples SET id = id - 10",
			`\copy samples from '`+file+`' `+options,
		))
		f.checkRoundTrip()
	}
}

func TestPsqlPointsAtAnErrorAndGoesOn(t *testing.T) {
	f := newFixture(t)
	psql := harness.Spawn(t, f.psql("SELECT 'é', nope", `\set FETCH_COUNT 2`, "SELECT * FROM generate_series(1, 5)"))
	psql.Wait()
	if want := "LINE 1: SELECT 'é', nope\n" + strings.Repeat(" ", 20) + "^"; !strings.Contains(psql.Stderr(), want) {
		t.Errorf("got\n%s\nwant\n%s", psql.Stderr(), want)
	}
	if got := psql.Stdout(); got != "1\n2\n3\n4\n5\n" {
		t.Errorf("got %q", got)
	}
}

func TestPsqlFollowsUntilInterrupted(t *testing.T) {
	f := newFixture(t)
	// psql buffers what it writes to a pipe, so there must be more than a buffer's worth.
	f.admin.Exec("INSERT INTO clicks SELECT '/' || n FROM generate_series(1, 5000) n")
	psql := harness.Spawn(t, f.psql("COPY (SUBSCRIBE totals) TO STDOUT"))
	psql.Await(`\t/\d+\t1\n`)
	psql.Signal(syscall.SIGINT)
	psql.Await("canceling statement due to user request")
}
