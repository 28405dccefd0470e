package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-sql/freshet/exec/internal/runner"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/exec/internal/syscat"
	"github.com/freshet-sql/freshet/exec/internal/vars"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// QueryStatus is a row of freshet.queries.
type QueryStatus = syscat.QueryStatus

// Queries returns how each continuous query is doing.
func (e *Engine) Queries() (list []QueryStatus) {
	c := e.store.Catalog()
	for _, q := range c.Queries() {
		status := e.fleet.Status(q)
		if status.History == nil {
			continue
		}
		last, sink := status.History.Last, c.Relation(q.Sink)
		row := QueryStatus{
			Name: q.Name, Sink: catalog.ShortName(sink.Schema, sink.Name), Mode: string(q.Plan.Mode), Status: string(status.State),
			Batch: last.Batch, RowsIn: last.Totals.In, RowsOut: last.Totals.Out, RowsRejected: last.Totals.Rejected,
			Backlog: status.Backlog, Watermark: watermarkTime(last.Watermark), WaitingFor: status.WaitingFor,
			CheckpointBytes: status.History.Size(),
		}
		if status.Err != nil {
			cause := sqlerr.From(status.Err)
			row.Error = strings.Join(slices.DeleteFunc([]string{cause.Message, cause.Detail, cause.Hint}, func(s string) bool { return s == "" }), "\n")
		}
		for _, o := range status.Operators {
			row.StateRows, row.StateBytes = row.StateRows+o.StateRows, row.StateBytes+o.StateBytes
		}
		list = append(list, row)
	}
	return list
}

// watermarkTime leaves out the watermark of input that has ended, which is no time at all.
func watermarkTime(watermark *int64) time.Time {
	if watermark == nil || types.IsInfinite(*watermark) {
		return noTime
	}
	return time.UnixMicro(*watermark)
}

// runtimeView is the running server as the system catalogs see it.
type runtimeView struct {
	*Engine
	vars *vars.Values
}

func (r runtimeView) Batches() (list []syscat.BatchStatus, err error) {
	c := r.store.Catalog()
	for _, q := range c.Queries() {
		h := r.store.History(q.ID)
		if h == nil {
			continue
		}
		commits, err := h.Commits(context.Background())
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			row := batchStatus(c, q, commit.Plan, "committed")
			row.Watermark, row.RowsIn, row.RowsOut = watermarkTime(commit.Watermark), commit.Counts.In, commit.Counts.Out
			row.Duration, row.Restorable = time.Duration(commit.Duration)*time.Microsecond, r.store.Restorable(q, commit, true) == nil
			for _, name := range slices.Sorted(maps.Keys(h.Savepoints)) {
				if h.Savepoints[name].Batch == commit.Batch {
					row.Savepoints = append(row.Savepoints, name)
				}
			}
			list = append(list, row)
		}
		if h.Planned != nil {
			list = append(list, batchStatus(c, q, *h.Planned, "planned"))
		}
	}
	return list, nil
}

func batchStatus(c *catalog.Catalog, q *catalog.Query, plan store.Plan, status string) syscat.BatchStatus {
	offsets := map[string]json.RawMessage{}
	for _, in := range plan.Inputs {
		if r := c.Relation(in.Relation); r != nil && in.Offsets != nil {
			offsets[catalog.ShortName(r.Schema, r.Name)] = in.Offsets
		}
	}
	// The offsets were valid JSON when they were logged.
	text, _ := json.Marshal(offsets)
	return syscat.BatchStatus{Query: q.Name, Batch: plan.Batch, Status: status, Offsets: text, StartedAt: time.UnixMicro(plan.Clock)}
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
		return view.Log.Size() + view.Base.Rows.Size()
	}
	return 0
}
