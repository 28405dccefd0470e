package connectortest

import (
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
)

// Sink describes a sink to TestSink.
type Sink struct {
	Spec *connectors.SinkSpec
	// ExactlyOnce says that the sink stores a marker with each batch, and shows no batch before its commit.
	ExactlyOnce bool
	// Fences says that of two open writers with one identity, only one can commit a batch.
	Fences bool
	// NewTarget makes an empty target and sets the options that name it. It returns what
	// reads the target's rows, in any order, or nil if the sink keeps none.
	NewTarget func(t *testing.T, config *connectors.Config) (read func() []Row)
}

// TestSink runs every check that applies to the sink, in each of its modes.
func TestSink(t *testing.T, s Sink) {
	for _, mode := range s.Spec.Modes {
		for _, c := range []struct {
			name    string
			applies bool
			run     func(*sinkCase)
		}{
			{"takes batches", true, (*sinkCase).takesBatches},
			{"replays an abandoned batch", true, (*sinkCase).replaysAbandonedBatch},
			{"refuses a target that is behind", s.ExactlyOnce, (*sinkCase).refusesTargetBehind},
			{"tells identities apart", s.ExactlyOnce, (*sinkCase).tellsIdentitiesApart},
			{"fences a stale writer", s.Fences, (*sinkCase).fencesStaleWriter},
			{"discards", mode == connectors.Append && slices.Contains(s.Spec.Rewinds, mode), (*sinkCase).discards},
		} {
			if c.applies {
				t.Run(string(mode)+"/"+c.name, func(t *testing.T) { c.run(newSinkCase(t, s, mode)) })
			}
		}
	}
}

// sinkCase plays the engine to one target.
type sinkCase struct {
	Sink
	t      *testing.T
	config connectors.SinkConfig
	read   func() []Row
	// committed is every change that the target should have.
	committed []Change
}

func newSinkCase(t *testing.T, s Sink, mode connectors.Mode) *sinkCase {
	c := &sinkCase{Sink: s, t: t, config: connectors.SinkConfig{Config: newConfig(t), Query: "conformance"}}
	if c.config.Mode = mode; mode == connectors.Upsert {
		c.config.Key = []int{0}
	}
	c.read = s.NewTarget(t, &c.config.Config)
	create(t, s.Spec.Spec, &c.config.Config)
	return c
}

// open opens the sink, whose marker, if it keeps one, must be at last.
func (c *sinkCase) open(last uint64) connectors.Sink {
	c.t.Helper()
	if !c.ExactlyOnce {
		last = 0
	}
	if c.Spec.Peek != nil {
		if got, err := c.Spec.Peek(c.t.Context(), c.config); err != nil || got != last {
			c.t.Fatalf("Peek: got %d and %v, want %d", got, err, last)
		}
	}
	sink, err := c.Spec.Open(c.t.Context(), c.config)
	check(c.t, "Open", err)
	if got := sink.LastBatch(); got != last {
		c.t.Fatalf("LastBatch: got %d, want %d", got, last)
	}
	return sink
}

// contents returns a numbered batch. Batch 1 takes several writes; in upsert mode each later
// one replaces, deletes and adds rows; in complete mode batch 5 is empty.
func (c *sinkCase) contents(number uint64) []Change {
	first, size := int64(number)*10_000, int64(10)
	if number == 1 {
		size = batch.Rows + 10
	}
	switch {
	case c.config.Mode == connectors.Complete && number == 5:
		return nil
	case c.config.Mode != connectors.Upsert || number == 1:
		return changes("insert", first, first+size, number)
	}
	old := 10_000 + int64(number)*10
	return slices.Concat(changes("upsert", old, old+5, number), changes("delete", old+5, old+10, 1), changes("upsert", first, first+size, number))
}

func (c *sinkCase) write(sink connectors.Sink, number uint64) error {
	if err := sink.Begin(c.t.Context(), number); err != nil {
		return err
	}
	for part := range slices.Chunk(c.contents(number), batch.Rows) {
		if err := sink.Write(c.t.Context(), toBatch(part)); err != nil {
			return err
		}
	}
	return nil
}

func (c *sinkCase) commit(sink connectors.Sink, numbers ...uint64) {
	c.t.Helper()
	for _, number := range numbers {
		check(c.t, "Begin and Write", c.write(sink, number))
		check(c.t, "Commit", sink.Commit(c.t.Context()))
		if c.config.Mode == connectors.Complete {
			c.committed = nil
		}
		c.committed = append(c.committed, c.contents(number)...)
		c.expect("after a commit")
	}
}

func (c *sinkCase) close(sink connectors.Sink) {
	c.t.Helper()
	check(c.t, "Close", sink.Close())
}

// session opens the sink at one batch, commits others and closes it.
func (c *sinkCase) session(last uint64, numbers ...uint64) {
	c.t.Helper()
	sink := c.open(last)
	defer c.close(sink)
	c.commit(sink, numbers...)
}

func (c *sinkCase) expect(when string) {
	c.t.Helper()
	if c.read != nil {
		expectRows(c.t, when, sorted(c.read()), Apply(c.committed))
	}
}

func (c *sinkCase) takesBatches() {
	c.session(0, 1, 2, 5, 6)
	// The engine may have crashed before it could log the last commit.
	c.config.Written = 5
	c.session(6, 9)
}

func (c *sinkCase) replaysAbandonedBatch() {
	for last := range uint64(2) {
		sink := c.open(last)
		check(c.t, "Begin and Write", c.write(sink, last+1))
		if c.ExactlyOnce {
			c.expect("before a commit")
		}
		if c.close(sink); c.ExactlyOnce {
			c.expect("after closing in the middle of a batch")
		}
		c.session(last, last+1)
		c.config.Written = last + 1
	}
}

func (c *sinkCase) refusesTargetBehind() {
	refuse := func(written uint64) {
		config := c.config
		config.Written = written
		sink, err := c.Spec.Open(c.t.Context(), config)
		if err == nil {
			c.close(sink)
		}
		if err == nil || connectors.IsTransient(err) {
			c.t.Fatalf("Open of a target that lacks batch %d: got %v, want a lasting error", written, err)
		}
	}
	refuse(1)
	c.session(0, 1)
	refuse(2)
}

func (c *sinkCase) tellsIdentitiesApart() {
	c.session(0, 1)
	c.config.Identity = newIdentity()
	if sink, err := c.Spec.Open(c.t.Context(), c.config); err == nil {
		defer c.close(sink)
		if got := sink.LastBatch(); got != 0 {
			c.t.Fatalf("LastBatch is %d for a query that has written nothing", got)
		}
	}
	c.expect("after another query opened the target")
}

func (c *sinkCase) fencesStaleWriter() {
	stale := c.open(0)
	defer func() { _ = stale.Close() }()
	c.commit(stale, 1)
	c.session(1, 2)
	if c.write(stale, 3) == nil && stale.Commit(c.t.Context()) == nil {
		c.t.Fatal("a writer committed after a newer one had")
	}
	c.expect("after a stale writer's attempt")
}

func (c *sinkCase) discards() {
	c.session(0, 1, 2, 3)
	c.committed = c.contents(1)
	for _, commits := range []bool{false, true} {
		sink := c.open(3)
		discarder, ok := sink.(connectors.Discarder)
		if !ok {
			c.t.Fatal("Rewinds lists Append, but the sink is not a Discarder")
		}
		check(c.t, "Begin", sink.Begin(c.t.Context(), 4))
		check(c.t, "Discard", discarder.Discard(c.t.Context(), 1))
		if commits {
			check(c.t, "Commit", sink.Commit(c.t.Context()))
		}
		c.close(sink)
	}
	c.expect("after Discard")
	c.session(4, 5)
}
