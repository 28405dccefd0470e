// Package stdout is a sink that prints each change as a line of JSON on the
// server's standard output:
//
//	{"query":"totals","batch":7,"op":"upsert","row":{"url":"/a","n":2}}
//
// A batch may be printed again after a crash, under the same query and number.
package stdout

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/format"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

// Connector returns the stdout connector.
func Connector() connectors.Connector { return connector(os.Stdout) }

func connector(out io.Writer) connectors.Connector {
	shared := &printer{out: out}
	return connectors.Connector{Name: "stdout", Sink: &connectors.SinkSpec{
		Spec:  connectors.Spec{Check: func(context.Context, connectors.Config) error { return nil }},
		Modes: []connectors.Mode{connectors.Append, connectors.Upsert, connectors.Complete},
		Open: func(_ context.Context, config connectors.SinkConfig) (connectors.Sink, error) {
			encoder := format.NewEncoder(&format.Options{Format: format.JSON}, config.Columns, config.Settings)
			return &sink{printer: shared, config: config, encoder: encoder}, nil
		},
	}}
}

// printer keeps the lines of different queries whole.
type printer struct {
	mu  sync.Mutex
	out io.Writer
}

func (p *printer) print(lines []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.out.Write(lines); err != nil {
		return connectors.Transient(fmt.Errorf("write to standard output: %w", err))
	}
	return nil
}

type sink struct {
	*printer
	config  connectors.SinkConfig
	encoder *format.Encoder
	// prefix starts every line of the batch.
	prefix []byte
	lines  []byte
}

func (s *sink) LastBatch() uint64 { return 0 }

func (s *sink) Begin(_ context.Context, number uint64) error {
	s.prefix = fmt.Appendf(s.prefix[:0], `{"query":%s,"batch":%d,"op":"`, types.AppendJSONString(nil, []byte(s.config.Query)), number)
	if s.config.Mode != connectors.Complete {
		return nil
	}
	return s.print(fmt.Appendf(nil, "%struncate\"}\n", s.prefix))
}

func (s *sink) Write(_ context.Context, rows *batch.Batch) error {
	s.lines = s.lines[:0]
	for i := range rows.N {
		op := "insert"
		if rows.Count(i) < 0 {
			op = "delete"
		} else if s.config.Mode == connectors.Upsert {
			op = "upsert"
		}
		s.lines = append(append(append(s.lines, s.prefix...), op...), `","row":`...)
		s.lines = append(s.encoder.AppendRow(s.lines, rows, i), "}\n"...)
	}
	return s.print(s.lines)
}

func (s *sink) Commit(context.Context) error { return nil }

func (s *sink) Close() error { return nil }
