package subscribe

import (
	"context"
	"iter"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/rowset"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// readAhead is how many entries of the log one call turns into rows.
const readAhead = 256

type relation struct {
	writer
	life  context.Context
	store *store.Store
	def   *catalog.Relation
	// version is the last change that has been turned into rows.
	version uint64
	// snapshot yields the rest of the first batch, until it is nil.
	snapshot     func() (*batch.Batch, error, bool)
	stopSnapshot func()
	wake         chan struct{}
	unwatch      func()
}

// Relation subscribes to a stored relation. ctx lasts as long as the subscription.
func Relation(ctx context.Context, s *store.Store, def *catalog.Relation, options Options) (Subscription, error) {
	view := s.View(def.ID)
	if view == nil || len(view.Def.Columns) < len(def.Columns) {
		return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "cannot subscribe to %s before its definition is committed", def)
	}
	r := &relation{life: ctx, store: s, def: def, version: view.Version(), wake: make(chan struct{}, 1), stopSnapshot: func() {}}
	r.writer = writer{columns: store.ShapeOf(def).Types, keyed: view.Shape.Identity == rowset.ByKey, progress: options.Progress}
	switch since := options.Since; {
	case options.Snapshot:
		r.snapshot, r.stopSnapshot = iter.Pull2(view.Scan(ctx))
	case since == nil:
		r.endBatch(r.version)
	case *since > r.version:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s has no batch %d; its last is %d", def, *since, r.version)
	case *since < view.Log.Floor.Number:
		return nil, tooFarBehind(view, *since)
	default:
		r.version = *since
	}
	r.unwatch = s.Watch(r.wake, def.ID)
	return r, nil
}

func tooFarBehind(view *store.View, version uint64) error {
	return view.Gap(version).WithHint("Subscribe again with a snapshot.")
}

func (r *relation) Next(ctx context.Context, wait bool) (*batch.Batch, error) {
	for len(r.ready) == 0 {
		more, err := r.read(ctx)
		if err != nil || !more && !wait {
			return nil, err
		}
		if !more {
			select {
			case <-r.wake:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
	}
	return r.take(), nil
}

// read turns some more of the relation into rows, and reports whether there was any.
func (r *relation) read(ctx context.Context) (more bool, err error) {
	if r.snapshot != nil {
		rows, err, more := r.snapshot()
		if !more {
			r.snapshot = nil
			r.endBatch(r.version)
		} else if err == nil {
			r.add(r.version, rows)
		}
		return true, err
	}
	view := r.store.View(r.def.ID)
	if view == nil {
		return false, sqlerr.New(sqlerr.UndefinedTable, "%s has been dropped", r.def)
	} else if r.version < view.Log.Floor.Number {
		return false, tooFarBehind(view, r.version)
	}
	r.keyed = view.Shape.Identity == rowset.ByKey
	rows := 0
	for change, err := range view.Changes(ctx, r.version, r.version+readAhead) {
		if err != nil {
			return false, err
		}
		if change.Rewound && !view.Changing() {
			// Appended rows cannot be deleted one by one, so the subscriber starts over.
			r.version = change.Number
			r.mark(r.version, "truncate")
			r.snapshot, r.stopSnapshot = iter.Pull2(view.Appended(r.life, r.version))
			return true, nil
		}
		if rows += r.addChange(view, change); rows >= batch.Rows {
			return true, nil
		}
		more = true
	}
	return more, nil
}

func (r *relation) addChange(view *store.View, change store.Change) (rows int) {
	r.version = change.Number
	if change.Truncate {
		r.mark(change.Number, "truncate")
	}
	batches := change.AfterClearing()
	if r.keyed {
		batches = lastForEachKey(view.Shape, batches)
	}
	for _, b := range batches {
		r.add(change.Number, b)
		rows += b.N
	}
	r.endBatch(change.Number)
	return rows
}

// lastForEachKey turns retractions and insertions into one upsert or delete a key.
func lastForEachKey(shape rowset.Shape, batches []*batch.Batch) []*batch.Batch {
	type span struct {
		// existed says that the key had a row before; last is the final change's place.
		existed bool
		last    [2]int
	}
	spans := map[string]*span{}
	var key []byte
	spanOf := func(b *batch.Batch, i int) *span {
		key, _ = shape.AppendKey(key[:0], 0, b.Columns, i)
		if spans[string(key)] == nil {
			spans[string(key)] = &span{existed: b.Count(i) < 0}
		}
		return spans[string(key)]
	}
	for n, b := range batches {
		for i := range b.N {
			spanOf(b, i).last = [2]int{n, i}
		}
	}
	net := make([]*batch.Batch, len(batches))
	for n, b := range batches {
		net[n] = b.Where(func(i int) bool {
			s := spanOf(b, i)
			return s.last == [2]int{n, i} && (s.existed || b.Count(i) > 0)
		})
	}
	return net
}

func (r *relation) Close() {
	r.stopSnapshot()
	r.unwatch()
}
