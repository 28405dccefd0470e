// Package blackhole is a sink that discards its rows, for measuring a query alone.
package blackhole

import (
	"context"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
)

// Connector returns the blackhole connector.
func Connector() connectors.Connector {
	return connectors.Connector{Name: "blackhole", Sink: &connectors.SinkSpec{
		Spec:  connectors.Spec{Check: func(context.Context, connectors.Config) error { return nil }},
		Modes: []connectors.Mode{connectors.Append, connectors.Upsert, connectors.Complete},
		Open:  func(context.Context, connectors.SinkConfig) (connectors.Sink, error) { return sink{}, nil },
	}}
}

type sink struct{}

func (sink) LastBatch() uint64                         { return 0 }
func (sink) Begin(context.Context, uint64) error       { return nil }
func (sink) Write(context.Context, *batch.Batch) error { return nil }
func (sink) Commit(context.Context) error              { return nil }
func (sink) Close() error                              { return nil }
