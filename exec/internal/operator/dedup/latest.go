package dedup

import (
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/hashtable"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/slab"
	"github.com/freshet-sql/freshet/planner/plan"
)

// latest turns upserts and deletes into signed rows. Only the key of a delete counts.
//
//	step 1: +(a,1) +(b,2)     =>  +(a,1) +(b,2)
//	step 2: +(a,3) -(b,null)  =>  -(a,1) -(b,2) +(a,3)
//
// Its state is the latest row of each key. A one-off statement retracts
// nothing, so there it emits only at the end.
type latest struct {
	*operator.Context
	columns []int
	keys    *hashtable.Table
	journal *operator.Journal
	rows    slab.Rows
	present batch.Bitmap

	// changed holds the keys in a batch, and lastRow the row that has the last word on each.
	changed slab.Marks
	lastRow []int32
	ids     []int32
}

// NewLatest returns the operator that keeps the latest row of each key.
func NewLatest(c *operator.Context, op *plan.Latest) operator.Operator {
	keys := hashtable.New(operator.Pick(c.InputTypes(0), op.Keys))
	return &latest{Context: c, columns: op.Keys, keys: keys, journal: operator.NewJournal(keys), rows: slab.NewRows(c.InputTypes(0))}
}

func (l *latest) Push(_ int, rows *batch.Batch) error {
	defer l.changed.Reset()
	if row := l.LastTruncation(rows); row >= 0 {
		if err := l.truncate(); err != nil {
			return err
		}
		rows = rows.Slice(row+1, rows.N)
	}
	l.ids = l.keys.Insert(rows.Pick(l.columns), rows.N, l.ids)
	l.lastRow = slab.Extend(l.lastRow, l.keys.Limit())
	for row, id := range l.ids {
		l.lastRow[id] = int32(row)
	}
	changed := slices.DeleteFunc(slices.Clone(l.changed.AddAll(l.ids)), func(id int32) bool {
		row := int(l.lastRow[id])
		return rows.Count(row) > 0 && l.isPresent(id) && l.rows.Identical(id, rows.Columns, row)
	})
	if l.OneOff {
		l.apply(changed, rows)
		return nil
	}
	old := slices.DeleteFunc(slices.Clone(changed), func(id int32) bool { return !l.isPresent(id) })
	if err := l.Emit(batch.New(len(old), l.rows.Take(old)...).Negate()); err != nil {
		return err
	}
	return l.Emit(rows.Take(l.apply(changed, rows)).WithCounts(nil))
}

func (l *latest) truncate() error {
	for ids := range slices.Chunk(l.keys.IDs(), batch.Rows) {
		if !l.OneOff {
			if err := l.Emit(batch.New(len(ids), l.rows.Take(ids)...).Negate()); err != nil {
				return err
			}
		}
		for _, id := range ids {
			l.drop(id)
			l.journal.Delete(id)
		}
	}
	return nil
}

func (l *latest) isPresent(id int32) bool { return l.present.Has(int(id)) }

// apply stores or deletes keys as their last rows say, and returns the rows stored.
func (l *latest) apply(ids []int32, rows *batch.Batch) (stored []int32) {
	for _, id := range ids {
		row := l.lastRow[id]
		if rows.Count(int(row)) < 0 {
			l.drop(id)
			l.journal.Delete(id)
			continue
		}
		l.store(id, rows.Columns, int(row))
		l.journal.Touch(id)
		stored = append(stored, row)
	}
	return stored
}

func (l *latest) store(id int32, columns []*batch.Vector, row int) {
	l.rows.Set(id, columns, row)
	l.present.Set(int(id))
}

func (l *latest) drop(id int32) {
	if l.isPresent(id) {
		l.present.Clear(int(id))
		l.rows.Clear(id)
	}
}

func (l *latest) EndStep(in [][]int64, out []int64) error {
	copy(out, in[0])
	if !l.OneOff {
		return nil
	}
	for ids := range slices.Chunk(l.keys.IDs(), batch.Rows) {
		if err := l.Emit(batch.New(len(ids), l.rows.Take(ids)...)); err != nil {
			return err
		}
	}
	return nil
}

// Save implements operator.Stateful.
func (l *latest) Save(full bool, put func(string, *batch.Batch)) {
	l.journal.Save(full, l.rows.Take, func(rows *batch.Batch) { put(keysTable, rows) })
}

// Load implements operator.Stateful.
func (l *latest) Load(_ string, rows *batch.Batch) error {
	return l.journal.Load(rows, func(ids []int32, values []*batch.Vector) error {
		if len(values) != len(l.rows) {
			return operator.ErrState
		}
		for row, id := range ids {
			l.store(id, values, row)
		}
		return nil
	}, l.drop)
}

// Stats implements operator.Stateful.
func (l *latest) Stats() operator.Stats {
	return operator.Stats{Rows: int64(l.keys.Len()), Bytes: int64(l.keys.Size() + l.rows.Size() + 4*len(l.lastRow))}
}
