// Package spill lets a keyed operator hold more state than fits in memory.
//
// While its state fits, the operator runs as it is. Once it does not, it is split
// by the hash of its key into parts, each an operator of its own whose saved state
// is in scratch space. A step's rows are then set aside by part, and at the end of
// the step each part that has work is loaded, run, and dropped again unless there
// is room for it. Rows of one key keep their order; rows of different keys do not.
//
// What a split operator saves has no trace of the parts, so it can be restored
// under any budget, or none.
package spill

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/scratch"
)

type keyed interface {
	operator.Operator
	operator.Stateful
}

// Operator is a keyed operator that keeps within a budget.
type Operator struct {
	context *operator.Context
	build   func(*operator.Context) (operator.Operator, error)
	layout  layout
	budget  *Budget
	account *Account

	// whole has all the state until it is split. After that it has no rows, and
	// gives the watermarks and the horizons, which a part that is on disk misses.
	whole  keyed
	parts  []*part
	router router
	// unsaved holds the parts' changes since the last Save.
	unsaved *scratch.Log
	// buffered is at least the bytes that the logs hold in memory.
	buffered int64
	steps    uint64
	failure  error
}

// New returns the operator that build makes for a node, which must be Splittable.
func New(c *operator.Context, budget *Budget, build func(*operator.Context) (operator.Operator, error)) (_ *Operator, err error) {
	o := &Operator{context: c, build: build, budget: budget, account: budget.NewAccount(), unsaved: budget.NewLog()}
	o.layout, _ = layoutOf(c.Node.Op)
	o.whole, err = o.newKeyed()
	return o, err
}

func (o *Operator) newKeyed() (keyed, error) {
	op, err := o.build(o.context)
	if err != nil {
		return nil, err
	}
	return op.(keyed), nil
}

// Split reports whether the state has outgrown its memory.
func (o *Operator) Split() bool { return o.parts != nil }

// Err returns the failure of a Save, after which the operator is of no more use.
func (o *Operator) Err() error { return o.failure }

// Close gives back the operator's memory and scratch space.
func (o *Operator) Close() {
	for _, p := range o.parts {
		p.state.Reset()
		p.aside.Reset()
	}
	o.unsaved.Reset()
	o.account.Set(0)
}

// inputLabels label the rows that are set aside.
var inputLabels = [...]string{"0", "1"}

// Push implements operator.Operator.
func (o *Operator) Push(input int, rows *batch.Batch) error {
	if !o.Split() {
		return o.whole.Push(input, rows)
	}
	return o.router.route(rows, o.layout.inputs[input], func(p *part, share *batch.Batch) error {
		return o.write(p.aside, inputLabels[input], share)
	})
}

// EndInput implements operator.InputEnder. Parts need not hear of it, since each gets all its rows at once.
func (o *Operator) EndInput(input int) error {
	if ender, ok := o.whole.(operator.InputEnder); ok {
		return ender.EndInput(input)
	}
	return nil
}

// EndStep implements operator.Operator.
func (o *Operator) EndStep(in [][]int64, out []int64) error {
	if o.Split() {
		if err := o.runParts(in, len(out)); err != nil {
			return err
		}
	}
	return o.whole.EndStep(in, out)
}

// Save implements operator.Stateful. A whole copy may repeat keys, as changes do.
func (o *Operator) Save(full bool, put func(string, *batch.Batch)) {
	o.whole.Save(full || o.Split(), put)
	copyOut := func(log *scratch.Log) {
		if o.failure == nil {
			o.failure = eachSection(log, func(table string, rows *batch.Batch) error {
				put(table, rows)
				return nil
			})
		}
	}
	if full {
		for _, p := range o.parts {
			copyOut(p.state)
		}
	} else {
		copyOut(o.unsaved)
	}
	o.unsaved.Reset()
}

// Load implements operator.Stateful.
func (o *Operator) Load(table string, rows *batch.Batch) error {
	if o.Split() {
		return o.distribute(table, rows)
	}
	if err := o.whole.Load(table, rows); err != nil {
		return err
	}
	return o.splitIfLarge()
}

// Rebuild implements operator.Rebuilder.
func (o *Operator) Rebuild() error {
	if err := rebuild(o.whole); err != nil {
		return err
	}
	return o.Balance()
}

func rebuild(op keyed) error {
	if rebuilder, ok := op.(operator.Rebuilder); ok {
		return rebuilder.Rebuild()
	}
	return nil
}

// Stats implements operator.Stateful. A part on disk counts as it was when it was last in memory.
func (o *Operator) Stats() operator.Stats {
	total := o.whole.Stats()
	for _, p := range o.parts {
		if p.stats.Waiting > 0 && (total.Waiting == 0 || p.stats.WaitingFor < total.WaitingFor) {
			total.WaitingFor, total.WaitingOn = p.stats.WaitingFor, p.stats.WaitingOn
		}
		total.Rows, total.Bytes, total.Waiting = total.Rows+p.stats.Rows, total.Bytes+p.stats.Bytes, total.Waiting+p.stats.Waiting
	}
	return total
}

// write adds rows to one of the operator's logs, and flushes them all once they hold too much memory.
func (o *Operator) write(log *scratch.Log, label string, rows *batch.Batch) error {
	before := log.Size()
	if err := appendSection(log, label, rows); err != nil {
		return err
	}
	if o.buffered += log.Size() - before; o.buffered <= o.budget.limit/buffersInLimit {
		return nil
	}
	o.buffered = 0
	for _, p := range o.parts {
		if err := p.flush(); err != nil {
			return err
		}
	}
	return o.unsaved.Flush()
}

// saveTo passes the keyed tables that an operator saves to take, until that fails.
func (o *Operator) saveTo(op keyed, full bool, take func(table string, rows *batch.Batch) error) (err error) {
	op.Save(full, func(table string, rows *batch.Batch) {
		if err == nil && rows.N > 0 && o.layout.saved(table) != nil {
			err = take(table, rows)
		}
	})
	return err
}

// copyHorizons loads into a part what the whole operator, which has no rows, saves.
func (o *Operator) copyHorizons(to keyed) (err error) {
	o.whole.Save(true, func(table string, rows *batch.Batch) {
		if err == nil && rows.N > 0 {
			err = to.Load(table, rows)
		}
	})
	return err
}
