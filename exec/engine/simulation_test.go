package engine_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const simulatedPipeline = `BEGIN;
CREATE STREAM s (id int, k int);
CREATE TABLE t (k int PRIMARY KEY, n bigint);
CREATE MATERIALIZED VIEW copied AS SELECT id FROM s;
CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
CREATE MATERIALIZED VIEW top WITH (mode = 'complete') AS SELECT k, n FROM counts ORDER BY n DESC, k LIMIT 2;
CREATE SINK sent (id int) WITH (connector = 'ledger');
INSERT INTO sent SELECT id FROM s;
CREATE SINK mirrored (k int PRIMARY KEY, n bigint) WITH (connector = 'ledger');
INSERT INTO mirrored SELECT k, n FROM t;
COMMIT`

const simulatedRows = 9

// stride is how many operations lie between those tried. With -short, as under
// the race detector, a sample stands for them all.
func stride() int {
	if testing.Short() {
		return 13
	}
	return 1
}

// workload runs until it ends or fails. Each transaction adds the next id to a
// stream and counts it in a table; acknowledged is one more than the last id
// committed, and 0 before the pipeline is.
func workload(t *testing.T, m machine, acknowledged *atomic.Int64) {
	e, err := engine.Open(t.Context(), m.config())
	if err != nil {
		return
	}
	defer func() { _ = e.Close() }()
	c := connect(t, e)
	if _, err := c.try(simulatedPipeline); err != nil {
		return
	}
	acknowledged.Store(1)
	for id := 1; id <= simulatedRows; id++ {
		if _, err := c.try(fmt.Sprintf(`BEGIN; INSERT INTO s VALUES (%d, %d);
			INSERT INTO t VALUES (%[2]d, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1; COMMIT`, id, id%4)); err != nil {
			return
		}
		acknowledged.Add(1)
		// Failures of these lose nothing, so the writer goes on.
		switch id {
		case 2, 7:
			_, _ = c.try("FLUSH")
		case 3, 8:
			_ = e.Checkpoint(t.Context())
		case 5:
			_, _ = c.try("ALTER QUERY sent REWIND TO START; ALTER QUERY mirrored REWIND TO START; ALTER QUERY counts REWIND TO START CASCADE")
			_, _ = c.try(resumeAll)
		}
	}
}

const resumeAll = "RESUME QUERY sent; RESUME QUERY mirrored; RESUME QUERY counts; RESUME QUERY top"

// recovers returns what is wrong with a server restarted on the machine.
func recovers(t *testing.T, m machine, acknowledged int64) error {
	e, err := engine.Open(t.Context(), m.config())
	if err != nil {
		return err
	}
	defer func() { _ = e.Close() }()
	c := connect(t, e)
	count, err := c.try("SELECT count(*) FROM s")
	if acknowledged == 0 && sqlerr.Is(err, sqlerr.UndefinedTable) {
		return nil
	}
	if rows, _ := strconv.ParseInt(count, 10, 64); err != nil || rows < acknowledged-1 || rows > acknowledged {
		return errors.Join(fmt.Errorf("the stream has %q rows, of %d acknowledged", count, acknowledged-1), err)
	}
	if _, err := c.try(resumeAll + "; FLUSH"); err != nil {
		return err
	}
	ids, counts := c.run("SELECT generate_series(1, "+count+")"), c.run("SELECT k, count(*) FROM s GROUP BY k ORDER BY k")
	for name, pair := range map[string][2]string{
		"s":        {c.run("SELECT id FROM s"), ids},
		"copied":   {c.run("SELECT id FROM copied"), ids},
		"sent":     {m.outside.contents("sent"), ids},
		"t":        {c.run("SELECT * FROM t ORDER BY k"), counts},
		"counts":   {c.run("SELECT * FROM counts ORDER BY k"), counts},
		"mirrored": {m.outside.contents("mirrored"), counts},
		"top":      {c.run("SELECT * FROM top"), c.run("SELECT * FROM t ORDER BY n DESC, k LIMIT 2")},
	} {
		if pair[0] != pair[1] {
			return fmt.Errorf("%s holds %q, want %q", name, pair[0], pair[1])
		}
	}
	return nil
}

// crashEverywhere cuts the power before every so many operations of one run, and returns the first bad recovery.
func crashEverywhere(t *testing.T, m machine, every int, omit func(vfs.Op) bool) (crashes int, err error) {
	type crash struct {
		machine
		op           vfs.Op
		acknowledged int64
	}
	var mu sync.Mutex
	var taken []crash
	var operations int
	var acknowledged atomic.Int64
	m.disk.Intercept(func(op vfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		before := acknowledged.Load()
		if operations++; operations%every == 0 {
			if after := m.crash(uint64(len(taken) % 3)); acknowledged.Load() == before {
				taken = append(taken, crash{after, op, before})
			}
		}
		if omit(op) {
			return vfs.ErrOmit
		}
		return nil
	})
	workload(t, m, &acknowledged)
	if acknowledged.Load() != simulatedRows+1 {
		t.Fatalf("the workload stopped after %d transactions", acknowledged.Load())
	}
	for n, c := range taken {
		if err := recovers(t, c.machine, c.acknowledged); err != nil {
			return n, fmt.Errorf("after crash %d, before %v: %w", n, c.op, err)
		}
	}
	return len(taken), nil
}

func TestACrashAtAnyPointLosesAndRepeatsNothing(t *testing.T) {
	crashes, err := crashEverywhere(t, newMachine(), stride(), func(vfs.Op) bool { return false })
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("recovered from %d crashes", crashes)
}

func TestACrashWithAllStateOnDiskLosesAndRepeatsNothing(t *testing.T) {
	m, spilled := newMachine(), false
	m.memory = 64
	// Most operations are now on scratch space, which no recovery reads.
	if _, err := crashEverywhere(t, m, 3*stride(), func(op vfs.Op) bool {
		spilled = spilled || isScratch(op)
		return false
	}); err != nil || !spilled {
		t.Fatalf("%v; scratch space used: %v", err, spilled)
	}
}

func TestTheSimulationNoticesARemovedSync(t *testing.T) {
	for _, file := range []string{".segment", ".partial"} {
		if _, err := crashEverywhere(t, newMachine(), stride(), func(op vfs.Op) bool { return op.Kind == vfs.OpSync && strings.HasSuffix(op.Path, file) }); err == nil {
			t.Errorf("nothing was lost without syncs of %s files", file)
		}
	}
}

func TestAFailureOfAnyOperationLosesAndRepeatsNothing(t *testing.T) {
	for failing, reached := int64(1), true; reached; failing += int64(stride()) {
		var seen, acknowledged atomic.Int64
		fault := []error{syscall.EIO, syscall.ENOSPC}[failing%2]
		m := newMachine()
		m.disk.Intercept(func(vfs.Op) error {
			if seen.Add(1) == failing {
				return fault
			}
			return nil
		})
		workload(t, m, &acknowledged)
		if err := recovers(t, m.crash(uint64(failing)), acknowledged.Load()); err != nil {
			t.Fatalf("after %v at operation %d: %v", fault, failing, err)
		}
		reached = seen.Load() >= failing
	}
}

func TestOnAFullDiskWritesFailAndDropFreesIt(t *testing.T) {
	m := newMachine()
	e := start(t, m.config())
	c := connect(t, e)
	c.run(`CREATE STREAM big (x text); CREATE STREAM s (x text); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s;
		INSERT INTO big SELECT repeat('x', 100000) FROM generate_series(1, 200); FLUSH`)
	if err := e.Checkpoint(t.Context()); err != nil {
		t.Fatal(err)
	}
	m.disk.SetCapacity(m.disk.Used())
	const insert = "INSERT INTO s VALUES (repeat('y', 2000000))"
	c.expectError(insert, sqlerr.DiskFull)
	c.expect("SELECT count(*) FROM big; SELECT * FROM v", "200, 0")
	c.run("DROP STREAM big")
	// Even a checkpoint that finds no room removes what was dropped.
	_ = e.Checkpoint(t.Context())
	c.expect(insert+"; FLUSH; SELECT * FROM v", "1")
	connect(t, start(t, m.crash(0).config())).expect("SELECT * FROM v", "1")
}
