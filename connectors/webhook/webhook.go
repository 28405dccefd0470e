// Package webhook is a sink that posts each batch to a URL as JSON, at least once:
//
//	{"query":"totals","batch":7,"part":0,"changes":[
//	  {"op":"upsert","key":{"url":"/a"},"row":{"url":"/a","n":2}}],"last":true}
//
// A large batch is sent in several parts, one at a time and in order.
package webhook

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/format"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

// Connector returns the webhook connector.
func Connector() connectors.Connector {
	return connectors.Connector{Name: "webhook", Sink: &connectors.SinkSpec{
		Spec:  connectors.Spec{Options: options, Check: check},
		Modes: []connectors.Mode{connectors.Append, connectors.Upsert, connectors.Complete},
		Open:  open,
	}}
}

func check(ctx context.Context, config connectors.Config) error {
	e, err := newEndpoint(config)
	if err != nil {
		return err
	}
	return e.reach(ctx)
}

func open(_ context.Context, config connectors.SinkConfig) (connectors.Sink, error) {
	e, err := newEndpoint(config.Config)
	if err != nil {
		return nil, err
	}
	if config.Retrying != nil {
		e.retrying = config.Retrying
	}
	var key []types.Column
	for _, c := range config.Key {
		key = append(key, config.Columns[c])
	}
	json := &format.Options{Format: format.JSON}
	return &sink{
		endpoint: e, config: config,
		rows: format.NewEncoder(json, config.Columns, config.Settings), keys: format.NewEncoder(json, key, config.Settings),
	}, nil
}

// The two ways in which a body ends.
const (
	endOfPart  = `],"last":false}`
	endOfBatch = `],"last":true}`
)

type sink struct {
	*endpoint
	config     connectors.SinkConfig
	rows, keys *format.Encoder

	number uint64
	part   int
	// body is the part being filled, which holds changes of them.
	body    []byte
	changes int
	change  []byte
}

func (s *sink) LastBatch() uint64 { return 0 }

func (s *sink) Begin(ctx context.Context, number uint64) error {
	s.number = number
	if s.startPart(0); s.config.Mode == connectors.Complete {
		return s.add(ctx, []byte(`{"op":"truncate"}`))
	}
	return nil
}

// startPart takes a new buffer, since the transport may still be reading the last.
func (s *sink) startPart(part int) {
	query := types.AppendJSONString(nil, []byte(s.config.Query))
	s.body = fmt.Appendf(make([]byte, 0, len(s.body)), `{"query":%s,"batch":%d,"part":%d,"changes":[`, query, s.number, part)
	s.part, s.changes = part, 0
}

func (s *sink) Write(ctx context.Context, rows *batch.Batch) error {
	keys := rows.WithColumns(rows.Pick(s.config.Key))
	for i := range rows.N {
		op := `{"op":"insert"`
		if rows.Count(i) < 0 {
			op = `{"op":"delete"`
		} else if s.config.Mode == connectors.Upsert {
			op = `{"op":"upsert"`
		}
		if s.change = append(s.change[:0], op...); len(keys.Columns) > 0 {
			s.change = s.keys.AppendRow(append(s.change, `,"key":`...), keys, i)
		}
		s.change = append(s.rows.AppendRow(append(s.change, `,"row":`...), rows, i), '}')
		if err := s.add(ctx, s.change); err != nil {
			return err
		}
	}
	return nil
}

// add puts a change in the body, after sending the body if it would not fit. One too large for any body goes alone.
func (s *sink) add(ctx context.Context, change []byte) error {
	if s.changes > 0 && len(s.body)+len(",")+len(change)+len(endOfPart) > s.maxBody {
		if err := s.send(ctx, endOfPart); err != nil {
			return err
		}
		s.startPart(s.part + 1)
	}
	if s.changes++; s.changes > 1 {
		s.body = append(s.body, ',')
	}
	s.body = append(s.body, change...)
	return nil
}

// send posts the body. Its hash is in the idempotency key because a replay may cut a
// batch into other parts, and a receiver must not take those for ones that it has.
func (s *sink) send(ctx context.Context, ending string) error {
	s.body = append(s.body, ending...)
	hash := sha256.Sum256(s.body)
	return s.deliver(ctx, fmt.Sprintf("%s-%d-%d-%x", s.config.Identity, s.number, s.part, hash[:8]), s.body)
}

func (s *sink) Commit(ctx context.Context) error { return s.send(ctx, endOfBatch) }

func (s *sink) Close() error {
	s.client.CloseIdleConnections()
	return nil
}
