package runner

import (
	"context"
	"sync/atomic"

	"github.com/freshet-sql/freshet/exec/internal/rowset"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/planner/catalog"
)

// Feed keeps a mirrored stream filled from its outside system.
type Feed struct {
	supervised
	env    *Env
	stream *catalog.Relation
	shape  rowset.Shape
	syncs  chan func()
	// attemptEnded is closed when the present connection ends, with any syncs that it took.
	attemptEnded atomic.Pointer[chan struct{}]
	activity     atomic.Pointer[string]
}

// startFeed runs a stream's feed from its last position.
func startFeed(env *Env, c *catalog.Catalog, stream *catalog.Relation) *Feed {
	f := &Feed{env: env, stream: stream, shape: store.ShapeOf(stream), syncs: make(chan func())}
	f.start(c, env.Logger.With("stream", stream.Name), func(ctx context.Context) error {
		ended := make(chan struct{})
		defer close(ended)
		defer f.activity.Store(nil)
		f.attemptEnded.Store(&ended)
		connector, config, err := env.Connector(c, stream, nil)
		view := env.Store.View(stream.ID)
		if err != nil || view == nil {
			return err
		}
		config.Identity = stream.Identity
		position := view.Position
		if string(position) == noPosition {
			position = nil
		}
		return connector.Feed.Run(ctx, config, position, feedWriter{f})
	})
	return f
}

// dropFeed removes what a dropped stream's feed made in its outside system.
func dropFeed(ctx context.Context, env *Env, c *catalog.Catalog, stream *catalog.Relation) error {
	connector, config, err := env.Connector(c, stream, nil)
	if err != nil || connector.Feed.Drop == nil {
		return err
	}
	config.Identity = stream.Identity
	return Conceal(c, connector.Feed.Drop(ctx, config))
}

// Flush returns once the stream has all that the outside system holds now.
func (f *Feed) Flush(ctx context.Context) error {
	for {
		synced := make(chan struct{})
		select {
		case f.syncs <- func() { f.recovered(); close(synced) }:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-f.done:
			return f.endedBy()
		}
		select {
		case <-synced:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-*f.attemptEnded.Load():
		}
	}
}

// Activity returns, in words, what long work the feed is doing.
func (f *Feed) Activity() string {
	if activity := f.activity.Load(); activity != nil {
		return *activity
	}
	return ""
}
