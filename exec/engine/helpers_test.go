package engine_test

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// machine is a disk, and the outside systems that a server on it writes to.
type machine struct {
	disk    *vfs.Memory
	outside *outside
	memory  int64
}

func newMachine() machine {
	return machine{disk: vfs.NewMemory(), outside: &outside{sinks: map[string]ledger{}}}
}

func (m machine) config() engine.Config {
	return engine.Config{
		DataDir: "/data", FS: m.disk, Memory: m.memory, Logger: slog.New(slog.DiscardHandler),
		Connectors: []connectors.Connector{m.outside.connector()},
	}
}

// crash returns the machine after a power cut. The outside systems lose nothing.
func (m machine) crash(seed uint64) machine {
	m.outside.mu.Lock()
	defer m.outside.mu.Unlock()
	return machine{m.disk.Crash(seed), &outside{sinks: maps.Clone(m.outside.sinks)}, m.memory}
}

func start(t *testing.T, config engine.Config) *engine.Engine {
	t.Helper()
	e, err := engine.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

type client struct {
	*engine.Session
	t *testing.T
}

func connect(t *testing.T, e *engine.Engine) client {
	t.Helper()
	session, err := e.Connect(engine.Client{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return client{session, t}
}

func lines(rows *batch.Batch) (list []string) {
	for i := range rows.N {
		var values []string
		for _, v := range rows.Columns {
			if v.IsNull(i) {
				values = append(values, "NULL")
			} else {
				values = append(values, string(types.AppendText(nil, v.Type, v.Value(i), nil)))
			}
		}
		list = append(list, strings.Join(values, " "))
	}
	return list
}

// try returns all the rows of a script, joined by commas.
func (c client) try(script string) (string, error) {
	var all []string
	err := c.Script(c.t.Context(), script, func(result *engine.Result) error {
		for {
			rows, err := result.Next(c.t.Context())
			if rows == nil {
				return err
			}
			all = append(all, lines(rows)...)
		}
	})
	return strings.Join(all, ", "), err
}

func (c client) run(script string) string {
	c.t.Helper()
	got, err := c.try(script)
	if err != nil {
		c.t.Fatalf("%s: %+v", script, *sqlerr.From(err))
	}
	return got
}

func (c client) expect(script, want string) {
	c.t.Helper()
	if got := c.run(script); got != want {
		c.t.Fatalf("%s:\n got %s\nwant %s", script, got, want)
	}
}

func (c client) expectError(script string, code sqlerr.Code) {
	c.t.Helper()
	if _, err := c.try(script); !sqlerr.Is(err, code) {
		c.t.Fatalf("%s: got %v, want SQLSTATE %s", script, err, code)
	}
}

// outside is a system that stores each batch atomically with its number.
type outside struct {
	mu    sync.Mutex
	sinks map[string]ledger
	// afterCommit is what the next commit reports, although it succeeds.
	afterCommit error
}

// ledger is one sink's contents. It is replaced, never changed.
type ledger struct {
	last uint64
	rows []ledgerRow
}

type ledgerRow struct {
	batch     uint64
	key, text string
}

func (o *outside) contents(sink string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var texts []string
	for _, row := range o.sinks[sink].rows {
		texts = append(texts, row.text)
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}

func (o *outside) connector() connectors.Connector {
	modes := []connectors.Mode{connectors.Append, connectors.Upsert, connectors.Complete}
	open := func(_ context.Context, config connectors.SinkConfig) (connectors.Sink, error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		return &ledgerSink{outside: o, config: config, opened: o.sinks[config.Name].last, next: o.sinks[config.Name]}, nil
	}
	return connectors.Connector{Name: "ledger", Sink: &connectors.SinkSpec{Modes: modes, Rewinds: modes, Open: open}}
}

type ledgerSink struct {
	*outside
	config connectors.SinkConfig
	opened uint64
	next   ledger
}

func (s *ledgerSink) LastBatch() uint64 { return s.opened }

func (s *ledgerSink) Begin(_ context.Context, number uint64) error {
	if s.next = (ledger{number, slices.Clone(s.next.rows)}); s.config.Mode == connectors.Complete {
		s.next.rows = nil
	}
	return nil
}

func (s *ledgerSink) Write(_ context.Context, rows *batch.Batch) error {
	keys := lines(batch.New(rows.N, rows.Pick(s.config.Key)...))
	for i, text := range lines(rows) {
		if s.config.Mode == connectors.Upsert {
			s.next.rows = slices.DeleteFunc(s.next.rows, func(row ledgerRow) bool { return row.key == keys[i] })
		}
		if rows.Count(i) > 0 {
			s.next.rows = append(s.next.rows, ledgerRow{s.next.last, keys[i], text})
		}
	}
	return nil
}

func (s *ledgerSink) Discard(_ context.Context, after uint64) error {
	s.next.rows = slices.DeleteFunc(s.next.rows, func(row ledgerRow) bool { return row.batch > after })
	return nil
}

func (s *ledgerSink) Commit(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sinks[s.config.Name] = s.next
	err := s.afterCommit
	s.afterCommit = nil
	return err
}

func (s *ledgerSink) Close() error { return nil }
