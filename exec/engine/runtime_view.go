package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshet-sql/freshet/exec/internal/inspect"
	"github.com/freshet-sql/freshet/exec/internal/locks"
	"github.com/freshet-sql/freshet/exec/internal/runner"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/exec/internal/syscat"
	"github.com/freshet-sql/freshet/exec/internal/vars"
	"github.com/freshet-sql/freshet/planner/catalog"
)

// runtimeView is the running server as the system catalogs see it.
type runtimeView struct {
	*Engine
	vars *vars.Values
}

func (r runtimeView) Feed(stream catalog.ID) syscat.FeedStatus {
	status := r.fleet.FeedStatus(stream)
	return syscat.FeedStatus{Status: string(status.State), Error: errorText(status.Err), WaitingFor: status.WaitingFor}
}

func (r runtimeView) Batches() (list []syscat.BatchStatus, err error) {
	c := r.store.Catalog()
	for _, q := range c.Queries() {
		batches, err := inspect.Batches(context.Background(), r.store, c, q)
		if err != nil {
			return nil, err
		}
		list = append(list, batches...)
	}
	return list, nil
}

func (r runtimeView) Operators() (list []syscat.OperatorStatus) {
	for _, q := range r.store.Catalog().Queries() {
		kinds := inspect.OperatorKinds(q)
		for _, o := range r.fleet.Status(q).Operators {
			list = append(list, syscat.OperatorStatus{
				Query: q.Name, Operator: int32(o.ID), Kind: kinds[o.ID],
				RowsIn: o.RowsIn, RowsOut: o.RowsOut, StateRows: o.StateRows, StateBytes: o.StateBytes,
			})
		}
	}
	return list
}

func (r runtimeView) Rejects() (list []syscat.Reject, err error) {
	for _, q := range r.store.Catalog().Queries() {
		h := r.store.History(q.ID)
		if h == nil {
			continue
		}
		rejects, err := runner.Rejects(context.Background(), h)
		if err != nil {
			return nil, err
		}
		for _, reject := range rejects {
			list = append(list, syscat.Reject{
				Query: q.Name, Stream: reject.Stream, Batch: reject.Batch, Reason: string(reject.Reason), Detail: reject.Detail,
				Position: reject.Position, Raw: string(reject.Raw), RejectedAt: time.UnixMicro(reject.Time),
			})
		}
	}
	return list, nil
}

func (r runtimeView) Locks() map[int32][]locks.Claim {
	claims, bySession := r.locks.Claims(), map[int32][]locks.Claim{}
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, s := range r.sessions {
		bySession[id] = claims[&s.owner]
	}
	return bySession
}

func (r runtimeView) Sessions() (list []syscat.Activity) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		s.mu.Lock()
		list = append(list, s.activity)
		s.mu.Unlock()
	}
	slices.SortFunc(list, func(a, b syscat.Activity) int { return cmp.Compare(a.PID, b.PID) })
	return list
}

func (r runtimeView) Variables() []syscat.Variable { return listVariables(r.vars) }

func (r runtimeView) RowCount(id catalog.ID) int64 {
	if view := r.store.View(id); view != nil && store.Holds(view.Def) {
		return view.Len()
	}
	return -1
}

func (r runtimeView) StoredBytes(id catalog.ID) int64 {
	if view := r.store.View(id); view != nil {
		return view.Size()
	}
	return 0
}
