package runner

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/freshet-sql/freshet/exec/internal/dataflow"
	"github.com/freshet-sql/freshet/exec/internal/store"
)

// leastIdleStep is the shortest time between batches that only move a quiet stream's watermark.
const leastIdleStep = 200 * time.Millisecond

// plan decides what the next batch would read, and whether it would do anything.
func (p *pipeline) plan(ctx context.Context, number uint64) (plan *store.Plan, useful bool, err error) {
	plan = &store.Plan{Query: p.query.ID, Batch: number, Clock: max(p.env.clock(), p.clock+1)}
	if err := p.cutStoredInputs(ctx); err != nil {
		return nil, false, err
	}
	span := p.measurePaces()
	for _, i := range p.inputs {
		bytes := p.allowance(i, span)
		in, err := i.plan(ctx, bytes, plan.Clock)
		if err != nil {
			return nil, false, err
		}
		if i.paced() && i.backlog > 0 {
			i.pace.asked = bytes
			i.pace.from, _ = i.watermark()
		}
		plan.Inputs = append(plan.Inputs, in)
	}
	p.holdBack(plan)
	due := plan.Clock >= p.deadline()
	p.moveQuietInputs(plan, due)
	for n, in := range plan.Inputs {
		useful = useful || in.Offsets != nil || p.inputs[n].moves(in)
	}
	return plan, useful || due, nil
}

// cutStoredInputs ends the spans of all stored inputs at one commit, so that a
// transaction that wrote several of them is never split.
func (p *pipeline) cutStoredInputs(ctx context.Context) error {
	cut := int64(math.MaxInt64)
	for _, i := range p.inputs {
		if i.stored != nil && !i.Lookup {
			limit, err := i.stored.timeLimit(ctx, p.maxBytes)
			if err != nil {
				return err
			}
			cut = min(cut, limit)
		}
	}
	for _, i := range p.inputs {
		if i.stored != nil && i.Lookup {
			i.stored.cut = math.MaxInt64
		} else if i.stored != nil {
			i.stored.cut = cut
		}
	}
	return nil
}

// holdBack leaves inputs for a later batch: all the rest while a lookup table is
// loading, and an outside stream that is ahead in event time of one with a
// backlog, whose rows a join would only have to keep.
func (p *pipeline) holdBack(plan *store.Plan) {
	loading := slices.ContainsFunc(p.inputs, func(i *input) bool { return i.Lookup && i.backlog > 0 })
	behind, least := p.slowest(func(i *input) bool { return i.backlog > 0 })
	for n, i := range p.inputs {
		watermark, timed := i.watermark()
		ahead := i.stored == nil && timed && behind != nil && watermark > least && !p.overtakes(behind, i)
		if plan.Inputs[n].Offsets != nil && (loading && !i.Lookup || ahead) {
			plan.Inputs[n], i.backlog, i.pace.asked = i.held(), max(i.backlog, 1), 0
		}
	}
}

// moveQuietInputs keeps a stream whose partitions are all idle from holding
// anything back. It follows the slowest of the query's other inputs; when all
// are quiet, the fastest; and, when a batch is due anyway, the clock.
func (p *pipeline) moveQuietInputs(plan *store.Plan, due bool) {
	quiet := func(i *input) bool {
		in := inputPlan(plan, i)
		return i.time != nil && i.time.spec.IdleTimeout > 0 && !in.Held && !in.Ended && len(in.Active) == 0 && in.Offsets == nil
	}
	leader, floor := p.slowest(func(i *input) bool { return !quiet(i) && !i.ended })
	if leader == nil {
		floor = dataflow.NoWatermark
		for _, i := range p.inputs {
			if quiet(i) {
				floor = max(floor, i.watermarks[i.time.column])
			}
			if quiet(i) && due {
				floor = max(floor, i.time.drifted(plan.Clock))
			}
		}
	}
	for n, i := range p.inputs {
		if !quiet(i) || floor == dataflow.NoWatermark {
			continue
		}
		in := &plan.Inputs[n]
		if held, ok := in.Floors[i.time.spec.Column]; !ok || floor > held {
			in.Floors = map[int]int64{i.time.spec.Column: floor}
		}
	}
}

// deadline returns the clock at which a batch is needed even if no row arrives.
func (p *pipeline) deadline() int64 {
	deadline := p.flow.Deadline()
	timed := func(i *input) bool { return i.time != nil && i.time.spec.IdleTimeout > 0 && !i.ended }
	busy, _ := p.slowest(func(i *input) bool { return !i.ended && (!timed(i) || !i.time.allIdle(p.clock)) })
	for _, i := range p.inputs {
		if !timed(i) {
			continue
		}
		for partition := range i.time.heard {
			if idleAt := i.time.idleAt(partition); idleAt > p.clock {
				deadline = min(deadline, idleAt)
			}
		}
		if busy != nil {
			continue
		}
		if wait, needed := p.idleWait(i); needed {
			deadline = min(deadline, p.clock+max(wait, leastIdleStep.Microseconds()))
		}
	}
	return deadline
}

// idleWait returns how long a quiet input's watermark takes to free some
// output. With nothing waiting for it, here or downstream, it need not move.
func (p *pipeline) idleWait(i *input) (wait int64, needed bool) {
	watermark := i.watermarks[i.time.column]
	if watermark == dataflow.NoWatermark {
		return 0, false
	}
	wait = time.Hour.Microseconds()
	if held, first := waiting(p.flow.Stats()); held > 0 {
		wait, needed = min(wait, max(first.WaitingFor, watermark)-watermark), true
	}
	if current := p.env.Store.Catalog(); len(current.Readers(p.query.Sink)) > 0 && len(current.Relation(p.query.Sink).Times) > 0 {
		wait, needed = min(wait, max(i.time.spec.IdleTimeout, time.Second).Microseconds()), true
	}
	return wait, needed
}

// waiting returns how many results watermarks hold back, and the operator whose wait ends first.
func waiting(operators []dataflow.OperatorStats) (held int64, first dataflow.OperatorStats) {
	for _, o := range operators {
		if o.Waiting > 0 && (held == 0 || o.WaitingFor < first.WaitingFor) {
			first = o
		}
		held += o.Waiting
	}
	return held, first
}

// alarm returns a channel that is ready at a clock time, which may be never.
func (p *pipeline) alarm(clock int64) <-chan time.Time {
	if clock == dataflow.EndOfTime {
		return nil
	}
	return time.After(time.Duration(min(max(clock-p.env.clock(), 0), time.Hour.Microseconds())) * time.Microsecond)
}
