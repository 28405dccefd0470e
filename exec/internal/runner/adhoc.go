package runner

import (
	"context"
	"iter"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/dataflow"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// Follower runs a continuous query for one reader, at that reader's pace, and
// stores nothing. It holds no input back, so one that lags far gets an error.
type Follower struct {
	pipeline *pipeline
	number   uint64
	caughtUp bool
}

// Output is what one batch of a Follower gave.
type Output struct {
	Number uint64
	Rows   []*batch.Batch
	// Replaced says that Rows take the place of all before.
	Replaced bool
	// Rejected is how many rows were set aside, and FirstRejected why the first was.
	Rejected      int
	FirstRejected error
}

// Follow starts a Follower from the earliest rows that the query's inputs hold.
func Follow(ctx context.Context, env *Env, c *catalog.Catalog, q *catalog.Query) (*Follower, error) {
	p, err := newPipeline(env, c, q, storedBatchBytes, make(chan struct{}, 1))
	if err != nil {
		return nil, err
	}
	for _, i := range p.inputs {
		if err == nil {
			err = p.open(ctx, i, nil, i.view.Log.Floor.Number)
		}
	}
	if err == nil {
		err = p.refresh(ctx)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return &Follower{pipeline: p}, nil
}

// Next runs a batch. With nothing to read it waits, or else returns nil.
func (f *Follower) Next(ctx context.Context, wait bool) (*Output, error) {
	p := f.pipeline
	for {
		if f.caughtUp {
			if err := p.refresh(ctx); err != nil {
				return nil, err
			}
		}
		next, useful, err := p.plan(ctx, f.number+1)
		if f.caughtUp = p.backlog() == 0; err != nil {
			return nil, err
		}
		if useful || f.number == 0 {
			return f.run(ctx, next)
		}
		if !wait {
			return nil, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-p.wake:
		case <-p.alarm(p.deadline()):
		}
	}
}

func (f *Follower) run(ctx context.Context, next *store.Plan) (*Output, error) {
	f.number++
	p, out := f.pipeline, &Output{Number: f.number}
	emit := func(rows *batch.Batch) error {
		out.Rows = append(out.Rows, rows)
		return nil
	}
	reject := func(r batch.Reject) error {
		if out.Rejected++; out.Rejected == 1 {
			out.FirstRejected = located(r)
		}
		return nil
	}
	if _, err := p.run(ctx, next, dataflow.Step{Emit: emit, Reject: reject}); err != nil {
		return nil, err
	}
	// Operators remember what has changed until it is saved.
	p.flow.Save(nil, false)
	out.Replaced = p.query.Plan.Mode == plan.Complete && p.flow.Replaced()
	return out, nil
}

// InitialRowsRead reports whether all that the inputs held at the start has been read.
func (f *Follower) InitialRowsRead() bool { return f.caughtUp }

// Close frees the Follower.
func (f *Follower) Close() { f.pipeline.close() }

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
