// Package ageing holds the operator behind WHERE ts > now() - INTERVAL '..',
// whose result changes with the clock alone.
package ageing

import (
	"math"
	"sort"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/expr"
	"github.com/freshet-sql/freshet/exec/internal/forest"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/operator/expiry"
	"github.com/freshet-sql/freshet/exec/internal/operator/ordered"
	"github.com/freshet-sql/freshet/planner/plan"
)

const cutoffTable = "cutoff"

// ageing passes on the rows that are young enough, and retracts each when it no
// longer is. With a cutoff of now() - 10:
//
//	at 100: +85 +95  =>  +95
//	at 105:          =>  -95
//
// Its state is the rows of its result, in order of time. The cutoff never moves
// back, even if the clock does.
type ageing struct {
	*operator.Context
	op   *plan.Ageing
	kept *ordered.Rows
	// oldest is the least time that a row may have.
	oldest expiry.Mark
	// cutoff reads its clock from env, so that Deadline can try later times.
	cutoff *expr.Program
	env    expr.Env
}

// New returns the operator that keeps rows while their time is after a cutoff.
func New(c *operator.Context, op *plan.Ageing) (operator.Operator, error) {
	a := &ageing{
		Context: c, op: op, oldest: expiry.NewMark(), env: *c.Env,
		kept: ordered.New(c.InputTypes(0), nil, operator.Order{{Column: op.Time}}),
	}
	a.kept.Partition(batch.New(1))
	var err error
	a.cutoff, err = expr.Compile(op.Cutoff, &a.env)
	return a, err
}

// oldestAt returns the least time that a row may have when the clock reads now.
func (a *ageing) oldestAt(now int64) (int64, error) {
	a.env.Now = now
	cutoff, err := a.cutoff.Eval(batch.New(1))
	switch {
	case err != nil:
		return 0, err
	case cutoff.IsNull(0):
		return operator.EndOfTime, nil
	case a.op.Inclusive || cutoff.Ints[0] == math.MaxInt64:
		return cutoff.Ints[0], nil
	default:
		return cutoff.Ints[0] + 1, nil
	}
}

func (a *ageing) Push(_ int, rows *batch.Batch) error {
	if err := a.age(); err != nil {
		return err
	}
	// The retraction of a row that has aged is dropped too: it has been emitted already.
	times := rows.Columns[a.op.Time]
	rows, err := operator.Without(rows,
		func(row int) bool { return times.IsNull(row) || a.oldest.Passed(times.Ints[row]) },
		func(int) error { return nil })
	if err != nil {
		return err
	}
	if !a.OneOff {
		a.keep(rows)
	}
	return a.Emit(rows)
}

func (a *ageing) keep(rows *batch.Batch) {
	for _, id := range a.kept.Add(rows) {
		switch linked := a.kept.Has(id); {
		case a.kept.Counts[id] != 0 && !linked:
			a.kept.Link(id, 0, 0)
		case a.kept.Counts[id] == 0 && a.kept.Table.Has(id):
			if linked {
				a.kept.Unlink(id)
			}
			a.kept.Delete(id)
		}
	}
}

// age moves the cutoff on to this step's clock, and retracts the rows that it passes.
func (a *ageing) age() error {
	oldest, err := a.oldestAt(a.Env.Now)
	if err != nil {
		return err
	}
	a.oldest.Raise(oldest)
	for {
		var aged []int32
		for id := a.first(); id != forest.None && len(aged) < batch.Rows && a.oldest.Passed(a.timeOf(id)); id = a.kept.Next(id) {
			aged = append(aged, id)
		}
		if aged == nil {
			return nil
		}
		if err := a.Emit(a.kept.Take(aged).Negate()); err != nil {
			return err
		}
		for _, id := range aged {
			a.kept.Unlink(id)
			a.kept.Forget(id)
		}
	}
}

func (a *ageing) first() int32 { return a.kept.First(a.kept.Root(0)) }

func (a *ageing) timeOf(id int32) int64 { return a.kept.Columns()[a.op.Time].Ints()[id] }

func (a *ageing) EndStep(in [][]int64, out []int64) error {
	err := a.age()
	out[a.op.Time] = min(in[0][a.op.Time], a.oldest.Time())
	return err
}

// Deadline implements operator.Timed. The cutoff may be any rising function of
// the clock, so the time at which it passes the oldest row is found by bisection.
func (a *ageing) Deadline() int64 {
	id := a.first()
	if id == forest.None {
		return operator.EndOfTime
	}
	time := a.timeOf(id)
	return int64(sort.Search(math.MaxInt, func(now int) bool {
		oldest, err := a.oldestAt(int64(now))
		return err != nil || oldest > time
	}))
}

// Save implements operator.Stateful.
func (a *ageing) Save(full bool, put func(string, *batch.Batch)) {
	a.oldest.Save(cutoffTable, full, put)
	a.kept.Save(full, put)
}

// Load implements operator.Stateful.
func (a *ageing) Load(table string, rows *batch.Batch) error {
	if table == cutoffTable {
		return a.oldest.Load(rows)
	}
	return a.kept.Load(table, rows)
}

// Rebuild implements operator.Rebuilder.
func (a *ageing) Rebuild() error {
	for _, id := range a.kept.Table.IDs() {
		if a.oldest.Passed(a.timeOf(id)) {
			a.kept.Forget(id)
		} else {
			a.kept.Link(id, 0, 0)
		}
	}
	return nil
}

// Stats implements operator.Stateful.
func (a *ageing) Stats() operator.Stats {
	return operator.Stats{Rows: int64(a.kept.Table.Len()), Bytes: int64(a.kept.Size())}
}
