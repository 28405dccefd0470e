package engine_test

import (
	"context"
	"encoding/json"
	"iter"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

const firehoseChunks = 500

// firehose is a source that costs nothing to read, and a sink that dawdles.
type firehose struct {
	read, written, mostAhead atomic.Int64
	ended                    bool
}

func (f *firehose) connector() connectors.Connector {
	return connectors.Connector{
		Name:   "firehose",
		Source: &connectors.SourceSpec{Open: func(context.Context, connectors.SourceConfig) (connectors.Source, error) { return f, nil }},
		Sink: &connectors.SinkSpec{
			Modes: []connectors.Mode{connectors.Append},
			Open:  func(context.Context, connectors.SinkConfig) (connectors.Sink, error) { return f, nil },
		},
	}
}

func (f *firehose) Next(context.Context, int64) (span connectors.Span, _ error) {
	if !f.ended {
		span.Offsets = json.RawMessage(`"all"`)
	}
	return span, nil
}

func (f *firehose) Read(context.Context, json.RawMessage) iter.Seq2[batch.Chunk, error] {
	chunk := batch.Decoded{batch.New(batch.Rows, batch.Repeat(types.Int8, types.IntValue(1), batch.Rows))}
	return func(yield func(batch.Chunk, error) bool) {
		for range firehoseChunks {
			if f.read.Add(batch.Rows); !yield(chunk, nil) {
				return
			}
		}
	}
}

func (f *firehose) Write(_ context.Context, rows *batch.Batch) error {
	for range 100 {
		runtime.Gosched()
	}
	f.mostAhead.Store(max(f.mostAhead.Load(), f.read.Load()-f.written.Add(int64(rows.N))))
	return nil
}

func (f *firehose) Advance(json.RawMessage) error     { f.ended = true; return nil }
func (*firehose) Position() (json.RawMessage, error)  { return json.RawMessage("0"), nil }
func (*firehose) Refresh(context.Context) error       { return nil }
func (*firehose) LastBatch() uint64                   { return 0 }
func (*firehose) Begin(context.Context, uint64) error { return nil }
func (*firehose) Commit(context.Context) error        { return nil }
func (*firehose) Close() error                        { return nil }

func TestASlowSinkSlowsItsSource(t *testing.T) {
	f, config := &firehose{}, newMachine().config()
	config.Connectors, config.Workers = []connectors.Connector{f.connector()}, 4
	connect(t, start(t, config)).run(`CREATE STREAM s (v bigint) WITH (connector = 'firehose');
		CREATE SINK out (v bigint) WITH (connector = 'firehose'); INSERT INTO out SELECT v + 1 FROM s; FLUSH`)
	if written, ahead := f.written.Load()/batch.Rows, f.mostAhead.Load()/batch.Rows; written != firehoseChunks || ahead > 32 {
		t.Fatalf("the sink got %d chunks of %d, and the source ran %d ahead of it", written, firehoseChunks, ahead)
	}
}
