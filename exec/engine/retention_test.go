package engine_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// timed is a server whose clock moves only when the test says.
type timed struct {
	client
	machine
	engine *engine.Engine
	clock  atomic.Int64
}

func startTimed(t *testing.T) *timed {
	s := &timed{machine: newMachine()}
	s.clock.Store(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())
	config := s.config()
	config.Now = func() time.Time { return time.Unix(0, s.clock.Load()) }
	s.engine = start(t, config)
	s.client = connect(t, s.engine)
	return s
}

func (s *timed) pass(d time.Duration) {
	s.t.Helper()
	s.clock.Add(int64(d))
	if err := s.engine.Checkpoint(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
}

func TestRowsOutliveRetentionOnlyWhileAQueryNeedsThem(t *testing.T) {
	s := startTimed(t)
	s.run(`CREATE STREAM s (v int) WITH (retention = '1 hour'); CREATE MATERIALIZED VIEW total AS SELECT sum(v) FROM s;
		INSERT INTO s VALUES (1); FLUSH; PAUSE QUERY total; INSERT INTO s VALUES (2)`)
	s.pass(2 * time.Hour)
	s.expect("SELECT v FROM s", "2")
	s.expect("RESUME QUERY total; INSERT INTO s VALUES (4); FLUSH; SELECT * FROM total", "7")
	s.pass(0)
	s.expect("SELECT v FROM s", "4")
	s.expectError("ALTER QUERY total REWIND TO START", sqlerr.SnapshotTooOld)
	s.expectError("SUBSCRIBE s WITH (since = 1)", sqlerr.SnapshotTooOld)
}

func TestRetentionSetsHowLongPastChangesAreKept(t *testing.T) {
	for option, kept := range map[string]time.Duration{"": time.Hour, "WITH (retention = '1 minute')": time.Minute, "WITH (retention = '1 day')": 24 * time.Hour} {
		s := startTimed(t)
		s.run(fmt.Sprintf(`CREATE STREAM s (k int PRIMARY KEY, v int) %s; CREATE TABLE t (v int) %[1]s;
			CREATE MATERIALIZED VIEW m %[1]s AS SELECT k, sum(v) AS v FROM s GROUP BY k`, option))
		for v := range 3 {
			s.run(fmt.Sprintf("INSERT INTO s VALUES (1, %d); DELETE FROM t; INSERT INTO t VALUES (%[1]d); FLUSH", v))
		}
		s.pass(kept * 9 / 10)
		for _, name := range []string{"s", "t", "m"} {
			s.run("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE " + name + " WITH (since = 1); FETCH 1 FROM c; COMMIT")
		}
		s.pass(kept / 5)
		for _, name := range []string{"s", "t", "m"} {
			s.expectError("SUBSCRIBE "+name+" WITH (since = 1)", sqlerr.SnapshotTooOld)
			s.expect("SELECT v FROM "+name, "2")
		}
	}
}

func TestAQueryBeyondMaxRetainedFailsUntilTheLossIsAccepted(t *testing.T) {
	s := startTimed(t)
	s.run(`CREATE STREAM s (v text) WITH (max_retained = '1MB'); CREATE MATERIALIZED VIEW seen AS SELECT left(v, 1) FROM s; FLUSH; PAUSE QUERY seen`)
	for _, letter := range "abcd" {
		s.run(fmt.Sprintf("INSERT INTO s VALUES (repeat('%c', 600000))", letter))
	}
	s.pass(0)
	s.expectError("RESUME QUERY seen; FLUSH", sqlerr.SnapshotTooOld)
	s.expect("SELECT status FROM freshet.queries", "failed")
	s.expect("RESUME QUERY seen SKIP MISSING; FLUSH; SELECT * FROM seen", "c, d")
}

func TestABoundedJoinStaysSmallThroughRestarts(t *testing.T) {
	s := startTimed(t)
	s.run(`CREATE STREAM s (k int, ts timestamptz, WATERMARK FOR ts AS ts);
		CREATE MATERIALIZED VIEW pairs AS SELECT a.k FROM s a JOIN s b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1 second'`)
	var sizes []int64
	for round := range 60 {
		s.run("PAUSE QUERY pairs")
		s.run("RESUME QUERY pairs")
		s.clock.Add(int64(10 * time.Second))
		s.run(fmt.Sprintf("INSERT INTO s SELECT g + %d, now() FROM generate_series(1, 200) g; FLUSH", 200*round))
		sizes = append(sizes, s.engine.Queries()[0].StateBytes)
	}
	if early, late := slices.Max(sizes[:10]), slices.Max(sizes[50:]); early == 0 || late > 2*early {
		t.Errorf("the state's bytes went %v", sizes)
	}
}

func TestAWindowedQuerysStorageLevelsOff(t *testing.T) {
	s := startTimed(t)
	s.run(`CREATE STREAM s (k int, ts timestamptz, WATERMARK FOR ts AS ts) WITH (retention = '10 minutes');
		CREATE SINK out (minute timestamptz, k int, n bigint) WITH (retention = '10 minutes');
		INSERT INTO out SELECT window_start, k, count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY 1, 2`)
	var sizes []int64
	for range 4 {
		for range 500 {
			s.clock.Add(int64(10 * time.Second))
			s.run("INSERT INTO s SELECT g, now() FROM generate_series(1, 20) g; FLUSH")
		}
		s.pass(0)
		files, err := s.disk.List("/data/checkpoint")
		if err != nil {
			t.Fatal(err)
		}
		var size int64
		for _, file := range files {
			size += file.Size + 4096
		}
		sizes = append(sizes, size)
	}
	if sizes[3] > sizes[0]*3/2 {
		t.Errorf("the checkpoint store grew: %d bytes", sizes)
	}
}

func TestALogAndACheckpointOfDifferentServersAreRefused(t *testing.T) {
	m := newMachine()
	for _, folder := range []string{"/one", "/other"} {
		config := m.config()
		config.DataDir = folder
		e := start(t, config)
		connect(t, e).run("CREATE STREAM s (v int)")
		if err := e.Checkpoint(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for _, pair := range [][2]string{{"/one/wal", "/other/checkpoint"}, {"/one/wal", "/empty"}, {"/empty", "/one/checkpoint"}} {
		config := m.crash(0).config()
		config.WAL, config.Checkpoint = pair[0], pair[1]
		if _, err := engine.Open(t.Context(), config); !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("opening %v: got %v, want a refusal", pair, err)
		}
	}
}

func TestSkipMissingPassesADeliveredBatchWhoseInputIsGone(t *testing.T) {
	s := startTimed(t)
	s.outside.afterCommit = sqlerr.New(sqlerr.SystemError, "the reply was lost")
	s.run(`CREATE STREAM s (v text) WITH (max_retained = '1MB'); CREATE SINK out (v text) WITH (connector = 'ledger');
		INSERT INTO out SELECT left(v, 1) FROM s; FLUSH`)
	s.expectError("INSERT INTO s VALUES ('a'); FLUSH", sqlerr.SystemError)
	for _, letter := range "bcd" {
		s.run(fmt.Sprintf("INSERT INTO s VALUES (repeat('%c', 600000))", letter))
	}
	s.pass(0)
	s.run("RESUME QUERY out SKIP MISSING; FLUSH")
	if got := s.outside.contents("out"); got != "a, c, d" {
		t.Fatalf("the sink holds %q", got)
	}
}
