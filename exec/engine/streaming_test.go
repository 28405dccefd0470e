package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func TestFlushWarnsOfRowsAfterTheEndWhileOtherInputsMoveOn(t *testing.T) {
	var warnings []string
	session, err := start(t, newMachine().config()).Connect(engine.Client{Notice: func(n sqlerr.Notice) {
		if n.Severity == sqlerr.SeverityWarning {
			warnings = append(warnings, n.Message)
		}
	}})
	require.NoError(t, err)
	defer session.Close()
	c := client{session, t}
	c.run(`CREATE STREAM s (n int) WITH (bounded = true); CREATE TABLE t (n int); INSERT INTO s VALUES (1);
		CREATE MATERIALIZED VIEW v AS SELECT n FROM s UNION ALL SELECT n FROM t; FLUSH; INSERT INTO t VALUES (2); FLUSH`)
	require.Empty(t, warnings)
	c.expect("INSERT INTO s VALUES (3); INSERT INTO t VALUES (4); FLUSH; SELECT n FROM v ORDER BY n", "1, 2, 4")
	require.Equal(t, []string{`stream "s" is bounded, and query "v" does not read the rows added since it ended`}, warnings)
}

func TestASubscribedQueryFollowsTheSessionsOptions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := start(t, newMachine().config())
		writer, c := connect(t, e), connect(t, e)
		const subscribe = "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE (SELECT 6 / n FROM s)"
		fetch := func() string { return strings.SplitN(c.run("FETCH 10 FROM c"), " ", 2)[1] }
		writer.run("CREATE STREAM s (n int); INSERT INTO s VALUES (0), (1)")

		c.expectError("SET on_error = 'fail';"+subscribe+"; FETCH 10 FROM c", sqlerr.DivisionByZero)

		c.run("ROLLBACK; RESET ALL; SET start = 'latest';" + subscribe)
		writer.run("INSERT INTO s VALUES (2)")
		synctest.Wait()
		require.Equal(t, "insert 3", fetch())

		c.run("ROLLBACK; RESET ALL; SET trigger = '1 minute';" + subscribe + "; FETCH 10 FROM c")
		began := time.Now()
		writer.run("INSERT INTO s VALUES (3)")
		require.Equal(t, "insert 2", fetch())
		require.InDelta(t, time.Minute, time.Since(began), float64(time.Millisecond))
	})
}
