package output

import (
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/hashtable"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/slab"
	"github.com/freshet-sql/freshet/planner/plan"
)

// settled reports whether, in each step and for each value of a key, a node
// retracts at most one row and after that adds at most one. That is not so where
// one group may take over the key of another: among sessions, or where groups can
// empty and the key leaves out some of what they are grouped by.
func settled(n *plan.Node, key []int) bool {
	switch op := n.Op.(type) {
	case *plan.Filter:
		return settled(n.Inputs[0], key)
	case *plan.Project:
		var below []int
		for _, e := range operator.Pick(op.Exprs, key) {
			if e.Kind == plan.ColumnRef {
				below = append(below, e.Index)
			}
		}
		return settled(n.Inputs[0], below)
	case *plan.Aggregate:
		return op.Session == nil && (n.Inputs[0].Props.AppendOnly || namesGroup(op, key))
	default:
		return false
	}
}

// namesGroup reports whether some output columns include all that an aggregate groups by.
func namesGroup(op *plan.Aggregate, columns []int) bool {
	first, covered := 0, true
	if op.Window != nil {
		first, covered = 2, slices.Contains(columns, 0) || slices.Contains(columns, 1)
	}
	for i := range op.Keys {
		covered = covered && slices.Contains(columns, first+i)
	}
	return covered
}

// replacer is Upsert mode over a settled input. It holds only the retractions,
// and passes each new row on at once, unless it is the retracted one again.
type replacer struct {
	stage
	// keys and old hold the retracted rows whose keys have no new row yet.
	keys *hashtable.Table
	old  slab.Rows
	// order lists their ids as they came; it may list one that has since been replaced.
	order slab.Marks
	ids   []int32
}

func (r *replacer) Push(_ int, rows *batch.Batch) error {
	rows, err := r.admit(rows)
	if err != nil || rows.N == 0 {
		return err
	}
	if r.keys == nil {
		r.keys, r.old = hashtable.New(operator.Pick(r.InputTypes(0), r.query.Key)), slab.NewRows(r.InputTypes(0))
	}
	// An aggregate never mixes retractions and new rows in one batch.
	if rows.Count(0) < 0 {
		r.ids = r.keys.Insert(rows.Pick(r.query.Key), rows.N, r.ids)
		r.order.AddAll(r.ids)
		for row, id := range r.ids {
			r.old.Set(id, rows.Columns, row)
		}
		return nil
	}
	if r.keys.Len() == 0 {
		return r.emit(rows)
	}
	return r.replace(rows)
}

// replace emits the new rows that differ from the retracted row of their key.
func (r *replacer) replace(rows *batch.Batch) error {
	r.ids = r.keys.Find(rows.Pick(r.query.Key), rows.N, r.ids)
	changed := make([]int32, 0, rows.N)
	var overwritten []int32
	for row, id := range r.ids {
		switch {
		case id == hashtable.Missing:
			changed = append(changed, int32(row))
		case !r.old.Identical(id, rows.Columns, row):
			changed, overwritten = append(changed, int32(row)), append(overwritten, id)
		}
	}
	if err := r.overwrite(r.old, overwritten); err != nil {
		return err
	}
	r.keys.DeleteAll(slices.DeleteFunc(r.ids, func(id int32) bool { return id == hashtable.Missing }))
	if len(changed) < rows.N {
		rows = rows.Take(changed)
	}
	return r.emit(rows)
}

func (r *replacer) EndStep([][]int64, []int64) error {
	deleted := slices.DeleteFunc(slices.Clone(r.order.List()), func(id int32) bool { return !r.keys.Has(id) })
	r.order.Reset()
	for part := range slices.Chunk(deleted, batch.Rows) {
		if err := r.emit(batch.New(len(part), r.old.Take(part)...).Negate()); err != nil {
			return err
		}
	}
	r.keys, r.old = nil, nil
	return nil
}
