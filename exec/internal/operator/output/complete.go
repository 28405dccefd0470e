package output

import (
	"cmp"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
)

// Complete keeps the whole result, and emits it, in order, after the first step
// and after each that changes it.
type Complete struct {
	netChanges
	result   *operator.Multiset
	journal  *operator.Journal
	order    operator.Order
	replaced bool
}

func newComplete(s stage) *Complete {
	result := operator.NewMultiset(s.InputTypes(0))
	return &Complete{netChanges: netChanges{stage: s}, result: result, journal: operator.NewJournal(result.Table), order: s.query.Order}
}

// Replaced reports whether the last step emitted a new result, even an empty one.
func (c *Complete) Replaced() bool { return c.replaced }

// EndStep implements operator.Operator.
func (c *Complete) EndStep([][]int64, []int64) error {
	step, retracted, added := c.drain()
	if c.replaced = c.FirstStep || len(retracted)+len(added) > 0; !c.replaced {
		return nil
	}
	for part := range slices.Chunk(append(retracted, added...), batch.Rows) {
		ids := c.result.Add(step.Take(part))
		c.journal.Touch(ids...)
		for _, id := range ids {
			if c.result.Counts[id] == 0 {
				c.journal.Delete(id)
			}
		}
	}
	ids, rows := c.result.Table.IDs(), c.result.Table.Keys()
	if len(c.order) > 0 {
		slices.SortFunc(ids, func(a, b int32) int { return cmp.Or(c.order.CompareIDs(rows, a, b), int(a-b)) })
	}
	for part := range slices.Chunk(ids, batch.Rows) {
		if err := c.emitCopies(c.result.Take(part)); err != nil {
			return err
		}
	}
	return nil
}

// Save implements operator.Stateful.
func (c *Complete) Save(full bool, put func(string, *batch.Batch)) {
	c.journal.Save(full, c.result.CountsOf, func(rows *batch.Batch) { put("result", rows) })
}

// Load implements operator.Stateful.
func (c *Complete) Load(_ string, rows *batch.Batch) error {
	return c.journal.Load(rows, c.result.SetCounts, func(id int32) { c.result.Counts[id] = 0 })
}

// Stats implements operator.Stateful.
func (c *Complete) Stats() operator.Stats {
	return operator.Stats{Rows: int64(c.result.Table.Len()), Bytes: int64(c.result.Size())}
}
