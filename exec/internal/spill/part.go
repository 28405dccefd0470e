package spill

import (
	"cmp"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/scratch"
)

// part is the state of the keys in a range of slots.
type part struct {
	from, to int
	// op is nil while the part is only on disk.
	op keyed
	// state is a whole Save of size base, and each later one. Between steps it is
	// complete, so that dropping op costs nothing.
	state *scratch.Log
	base  int64
	// aside holds this step's rows.
	aside *scratch.Log
	// stats are known once the part has been measured.
	stats    operator.Stats
	measured bool
	// used is the last step that had rows for the part.
	used   uint64
	picked []int32
}

func (p *part) flush() error {
	if err := p.state.Flush(); err != nil {
		return err
	}
	return p.aside.Flush()
}

// runParts ends the step of each part that is in memory, and then of each other that has work.
func (o *Operator) runParts(in [][]int64, width int) error {
	o.steps++
	reached, ending := o.progress(in)
	var resident, cold []*part
	for _, p := range o.parts {
		if p.aside.Size() > 0 {
			p.used = o.steps
		}
		if p.op != nil {
			resident = append(resident, p)
		} else if p.used == o.steps || p.stats.Waiting > 0 && p.stats.WaitingFor <= reached || ending && p.stats.Rows > 0 {
			cold = append(cold, p)
		}
	}
	out := make([]int64, width)
	for _, p := range resident {
		if err := o.run(p, in, out); err != nil {
			return err
		}
	}
	slices.SortStableFunc(resident, func(a, b *part) int { return cmp.Compare(a.used, b.used) })
	for _, p := range cold {
		if err := o.run(p, in, out); err != nil {
			return err
		}
		// Only a part that this step did not need makes way. Otherwise steps that
		// need every part would push each out just before its turn.
		for ; len(resident) > 0 && resident[0].used < p.used && o.account.Overdrawn(); resident = resident[1:] {
			o.evict(resident[0])
		}
		if o.account.Overdrawn() {
			o.evict(p)
		}
	}
	return nil
}

// progress returns the greatest of the inputs' watermarks, and whether one has just reached the end of time.
func (o *Operator) progress(in [][]int64) (reached int64, ending bool) {
	reached = operator.NoWatermark
	for input, watermarks := range in {
		for _, column := range o.context.Node.Inputs[input].Props.Times {
			reached = max(reached, watermarks[column])
			ending = ending || watermarks[column] == operator.EndOfTime && o.context.Watermarks[input][column] != operator.EndOfTime
		}
	}
	return reached, ending
}

func (o *Operator) run(p *part, in [][]int64, out []int64) error {
	if err := o.load(p); err != nil {
		return err
	}
	if err := p.pushAside(); err != nil {
		return err
	}
	if err := p.op.EndStep(in, out); err != nil {
		return err
	}
	err := o.saveTo(p.op, false, func(table string, rows *batch.Batch) error {
		if err := o.write(p.state, table, rows); err != nil {
			return err
		}
		return o.write(o.unsaved, table, rows)
	})
	// Rows that have expired leave no trace in the changes.
	shrunk := 2*p.op.Stats().Rows < p.stats.Rows
	if o.measure(p); err != nil || !shrunk && p.state.Size() <= 2*p.base {
		return err
	}
	return o.compact(p)
}

// pushAside pushes the rows that were set aside, joined into vectors again.
func (p *part) pushAside() error {
	defer p.aside.Reset()
	var held []*batch.Batch
	input, rows := 0, 0
	push := func() error {
		if rows == 0 {
			return nil
		}
		joined := batch.Concat(held)
		held, rows = held[:0], 0
		return p.op.Push(input, joined)
	}
	err := eachSection(p.aside, func(label string, share *batch.Batch) (err error) {
		next := slices.Index(inputLabels[:], label)
		if next != input || rows+share.N > batch.Rows {
			err = push()
		}
		input, held, rows = next, append(held, share), rows+share.N
		return err
	})
	if err != nil {
		return err
	}
	return push()
}

// load brings a part into memory, as it would be had it run in every step before this one.
func (o *Operator) load(p *part) error {
	if p.op != nil {
		return nil
	}
	if err := o.context.Interrupted(); err != nil {
		return err
	}
	op, err := o.newKeyed()
	if err != nil {
		return err
	}
	if err := o.copyHorizons(op); err != nil {
		return err
	}
	if err := eachSection(p.state, op.Load); err != nil {
		return err
	}
	p.op = op
	o.account.Add(p.stats.Bytes)
	return rebuild(op)
}

func (o *Operator) evict(p *part) {
	if p.op != nil {
		p.op = nil
		o.account.Add(-p.stats.Bytes)
	}
}

// measure notes the size of a part that is in memory.
func (o *Operator) measure(p *part) {
	stats := p.op.Stats()
	o.account.Add(stats.Bytes - p.stats.Bytes)
	p.stats, p.measured = stats, true
}

// compact replaces the saved state of a part that is in memory with a whole copy.
func (o *Operator) compact(p *part) error {
	p.state.Reset()
	err := o.saveTo(p.op, true, func(table string, rows *batch.Batch) error { return o.write(p.state, table, rows) })
	p.base = p.state.Size()
	return err
}
