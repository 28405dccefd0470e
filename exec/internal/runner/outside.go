package runner

import (
	"context"
	"iter"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/types"
)

// ReadOutside yields some columns of all that an outside stream holds now.
func (e *Env) ReadOutside(ctx context.Context, c *catalog.Catalog, r *catalog.Relation, columns []int, settings *types.Settings) iter.Seq2[batch.Chunk, error] {
	return func(yield func(batch.Chunk, error) bool) {
		connector, config, err := e.Connector(c, r, settings)
		var source connectors.Source
		if err == nil {
			source, err = connector.Source.Open(ctx, connectors.SourceConfig{Config: config, Read: columns, Bounded: true, Wake: func() {}})
		}
		if err == nil {
			defer func() { _ = source.Close() }()
			err = readToHorizon(ctx, source, yield)
		}
		if err != nil {
			yield(nil, Conceal(c, err))
		}
	}
}

func readToHorizon(ctx context.Context, source connectors.Source, yield func(batch.Chunk, error) bool) error {
	if err := source.Refresh(ctx); err != nil {
		return err
	}
	for {
		span, err := source.Next(ctx, batchBytes)
		if err != nil || span.Offsets == nil {
			return err
		}
		for chunk, err := range source.Read(ctx, span.Offsets) {
			if err != nil || !yield(chunk, nil) {
				return err
			}
		}
		if err := source.Advance(span.Offsets); err != nil || span.Backlog == 0 {
			return err
		}
	}
}
