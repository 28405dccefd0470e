package dataflow

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// allowance is the memory of a one-off statement. Beyond it the statement fails, so that the server does not.
type allowance struct{ limit, used int64 }

// share is one operator's part of an allowance.
type share struct {
	of             *allowance
	gathered, used int64
}

// charge accounts for rows that are about to be pushed, and for what the operator made of the earlier ones.
func (e edge) charge(rows *batch.Batch) error {
	s := &e.to.share
	if s.of == nil {
		return nil
	}
	if e.gathers() {
		s.gathered += int64(rows.Size())
	}
	used := s.gathered
	if stateful, ok := e.to.op.(operator.Stateful); ok && e.to.rowsIn > batch.Rows {
		used = max(used, stateful.Stats().Bytes)
	}
	if s.of.used, s.used = s.of.used+used-s.used, used; s.of.used <= s.of.limit {
		return nil
	}
	return sqlerr.New(sqlerr.OutOfMemory, "the statement needs more than %d MB of memory", s.of.limit>>20).
		WithDetail("A one-off statement sorts, groups and joins in memory, within a quarter of the server's --memory.").
		WithHint("Read fewer rows or columns, raise --memory, or make it a materialized view, whose state can move to disk.")
}

// gathers reports whether the operator holds all the rows of this input.
func (e edge) gathers() bool {
	switch op := e.to.Node.Op.(type) {
	case *plan.Sort:
		return op.Limit == nil && len(op.Order) > 0
	case *plan.Over:
		return true
	case *plan.Join:
		return e.input == 1
	default:
		return false
	}
}
