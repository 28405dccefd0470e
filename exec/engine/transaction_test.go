package engine_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	const writers, rounds = 6, 40
	for name, setup := range map[string]struct{ columns, update string }{
		"keyed":   {"k int PRIMARY KEY, n int", "UPDATE t SET n = n + 1 WHERE k = 1"},
		"unkeyed": {"k int, n int", "UPDATE t SET n = n + 1"},
		"upsert":  {"k int UNIQUE, n int", "INSERT INTO t VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1"},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, newMachine().config())
			c := connect(t, e)
			c.run("CREATE TABLE t (" + setup.columns + "); INSERT INTO t VALUES (1, 0); CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t")
			var group sync.WaitGroup
			for range writers {
				writer := connect(t, e)
				group.Go(func() {
					for range rounds {
						if _, err := writer.try(setup.update); err != nil {
							t.Error(err)
						}
					}
				})
			}
			group.Wait()
			c.expect("FLUSH; SELECT n FROM t; SELECT * FROM v", fmt.Sprintf("%d, %[1]d", writers*rounds))
		})
	}
}

func TestIsolationLevels(t *testing.T) {
	e := start(t, newMachine().config())
	a, b := connect(t, e), connect(t, e)
	a.run("CREATE TABLE t (k int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)")

	a.expect("BEGIN; SELECT sum(n) FROM t", "0")
	b.run("UPDATE t SET n = 1 WHERE k = 1")
	a.expect("SELECT sum(n) FROM t; COMMIT", "1")

	a.expect("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(n) FROM t", "1")
	b.run("UPDATE t SET n = 2 WHERE k = 1")
	a.expect("UPDATE t SET n = 5 WHERE k = 2; SELECT sum(n) FROM t", "6")
	a.expectError("UPDATE t SET n = 9 WHERE k = 1", sqlerr.SerializationFailure)
	a.run("ROLLBACK")

	a.expectError("BEGIN READ ONLY; SELECT * FROM t; SET TRANSACTION READ WRITE", sqlerr.ActiveSQLTransaction)
	a.run("ROLLBACK")

	// Write skew: each reads the row that the other writes.
	a.run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t")
	b.run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t; UPDATE t SET n = 7 WHERE k = 1; COMMIT")
	a.expectError("UPDATE t SET n = 7 WHERE k = 2; COMMIT", sqlerr.SerializationFailure)
	a.expect("SELECT n FROM t ORDER BY k", "7, 0")
}

func TestATransactionReadsItsOwnWrites(t *testing.T) {
	m := newMachine()
	e := start(t, m.config())
	c, other := connect(t, e), connect(t, e)
	c.run("CREATE TABLE t (k int, n int); INSERT INTO t VALUES (1, 1), (1, 1), (2, 2); CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(n) FROM t; FLUSH")
	c.expect("BEGIN; INSERT INTO t VALUES (1, 1); SAVEPOINT p; DELETE FROM t WHERE k = 1; SELECT * FROM t", "2 2")
	c.expectError("ROLLBACK TO p; ALTER TABLE t ADD PRIMARY KEY (k)", sqlerr.UniqueViolation)
	c.expect("ROLLBACK TO p; SELECT count(*) FROM t", "4")
	c.run("DELETE FROM t WHERE k = 1; ALTER TABLE t ADD PRIMARY KEY (k); ALTER TABLE t ADD COLUMN z int DEFAULT 8; INSERT INTO t VALUES (3, 3, 3)")
	c.expectError("SAVEPOINT q; FLUSH", sqlerr.ActiveSQLTransaction)
	other.expect("SELECT count(*) FROM t", "3")
	const check, want = "FLUSH; SELECT * FROM t WHERE k = 2; SELECT * FROM t WHERE k = 3; SELECT * FROM v", "2 2 8, 3 3 3, 2 5"
	c.expect("ROLLBACK TO q; COMMIT; "+check, want)
	connect(t, start(t, m.crash(0).config())).expect(check, want)
	if err := e.Checkpoint(t.Context()); err != nil {
		t.Fatal(err)
	}
	connect(t, start(t, m.crash(0).config())).expect(check, want)
}

func TestAStatementsLimitsEndOnlyThatStatement(t *testing.T) {
	e := start(t, newMachine().config())
	a, b := connect(t, e), connect(t, e)
	a.run("CREATE TABLE t (k int PRIMARY KEY); BEGIN; INSERT INTO t VALUES (1)")
	b.expectError("SET lock_timeout = 1; INSERT INTO t VALUES (1)", sqlerr.LockNotAvailable)
	b.expectError("RESET lock_timeout; SET statement_timeout = '5ms'; SELECT pg_sleep(1000)", sqlerr.QueryCanceled)
	a.run("ROLLBACK")
	b.expect("RESET ALL; INSERT INTO t VALUES (1) RETURNING k", "1")
}

// A driver with a fetch size reads a result in several exchanges, each of which ends in Sync.
func TestTimeoutsApplyToEachExchangeOfASuspendedResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ctx := start(t, newMachine().config()), t.Context()
		var terminated atomic.Bool
		session, err := e.Connect(engine.Client{Terminate: func() { terminated.Store(true) }})
		require.NoError(t, err)
		defer session.Close()
		client{session, t}.run("CREATE STREAM s (n int); SET statement_timeout = '1min'; SET idle_in_transaction_session_timeout = '40s'; BEGIN")
		statements, err := session.Parse("SUBSCRIBE s")
		require.NoError(t, err)
		prepared, err := session.Prepare(ctx, "", statements[0], nil)
		require.NoError(t, err)
		result, err := session.Execute(ctx, prepared, nil)
		require.NoError(t, err)
		require.NoError(t, session.Sync(ctx))

		time.Sleep(30 * time.Second)
		resumed := time.Now()
		_, err = result.Next(ctx)
		require.True(t, sqlerr.Is(err, sqlerr.QueryCanceled), err)
		require.Equal(t, time.Minute, time.Since(resumed))
		require.False(t, terminated.Load(), "a session that waited for rows was ended as idle")
	})
}

func TestANewConstraintOnAStreamMeetsUncommittedRows(t *testing.T) {
	e := start(t, newMachine().config())
	writer, owner := connect(t, e), connect(t, e)
	owner.run("CREATE STREAM s (n int); SET lock_timeout = 1")
	writer.run("SET lock_timeout = 1; BEGIN; INSERT INTO s VALUES (NULL)")
	owner.run("ALTER STREAM s ADD COLUMN harmless int")
	for _, change := range []string{"ALTER n SET NOT NULL", "ADD CHECK (n IS NOT NULL)", "ADD COLUMN m int NOT NULL"} {
		owner.expectError("ALTER STREAM s "+change, sqlerr.LockNotAvailable)
	}

	writer.run("ROLLBACK")
	owner.run("BEGIN; ALTER STREAM s ALTER n SET NOT NULL")
	writer.expectError("INSERT INTO s VALUES (NULL)", sqlerr.LockNotAvailable)
	owner.run("COMMIT")
	writer.expectError("INSERT INTO s VALUES (NULL)", sqlerr.NotNullViolation)
}
