package maintain

import (
	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/internal/rewrite"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func (s *strategy) aggregate(n *plan.Node, op *plan.Aggregate, summarised bool) (*plan.Node, error) {
	if fused := rewrite.FuseWindow(n, s.appendOnly); fused != n {
		return s.closeWindows(fused), nil
	}
	input := n.Inputs[0]
	if len(op.Calls) == 0 && len(op.Keys) > 0 && s.appendOnly(input) {
		return s.dedup(n, op.Keys, summarised)
	}
	if place, ok := s.closing(input, op.Keys, s.final()); ok {
		op = algebra.Edit(op, func(a *plan.Aggregate) { a.Close, a.OnClose = &place, s.final() })
	}
	return algebra.New(op, input), nil
}

// closeWindows finds the aggregate that was just fused, and lets the watermark
// close its windows. A complete result takes all input, however late.
func (s *strategy) closeWindows(n *plan.Node) *plan.Node {
	op, ok := n.Op.(*plan.Aggregate)
	if !ok {
		return algebra.MapInputs(n, s.closeWindows)
	}
	column, _ := algebra.WindowTime(op)
	_, timed := s.facts.Of(n.Inputs[0]).Time(column)
	closes := timed && s.mode != plan.Complete
	return algebra.New(algebra.Edit(op, func(a *plan.Aggregate) {
		if closes {
			a.Close, a.OnClose = new(1), s.final()
		}
	}), n.Inputs...)
}

// dedup keeps the first row of each key. Where the sink holds those rows anyway,
// its state is no surprise; elsewhere it takes any bound that it can get.
func (s *strategy) dedup(n *plan.Node, keys []int, summarised bool) (*plan.Node, error) {
	input, op := n.Inputs[0], &plan.Dedup{Keys: keys}
	facts := s.facts.Of(input)
	grows := facts.Stream != nil && !facts.Constant(keys) && (s.final() || summarised)
	place, closes := s.closing(input, keys, grows && s.mode != plan.Complete)
	switch {
	case closes:
		op.Close = &keys[place]
	case grows && s.StateTTL != 0:
		op.TTL, input = s.ttl(input)
	case grows && s.final():
		return nil, s.unboundedDedup(input, keys)
	}
	return rewrite.AsDedup(n, op, input), nil
}

func (s *strategy) sort(n *plan.Node, op *plan.Sort) (*plan.Node, error) {
	offset, limit, ok := algebra.Cut(op)
	switch {
	case ok && offset == 0 && limit < 0:
		return n.Inputs[0], nil
	case ok:
		return s.topN(&plan.TopN{Order: op.Order, Rank: "row_number", Offset: offset, Limit: limit}, n.Inputs[0]), nil
	case op.Limit != nil && op.Limit.Kind == plan.Const && op.Limit.Value.Int < 0:
		return nil, sqlerr.New(sqlerr.InvalidRowCountInLimit, "LIMIT must not be negative")
	case op.Offset != nil && op.Offset.Kind == plan.Const && op.Offset.Value.Int < 0:
		return nil, sqlerr.New(sqlerr.InvalidRowCountInOffset, "OFFSET must not be negative")
	default:
		return nil, unsupported("a LIMIT or OFFSET that is not a constant").WithHint("Filter on row_number() OVER (ORDER BY ..) instead.")
	}
}

func (s *strategy) topN(op *plan.TopN, input *plan.Node) *plan.Node {
	if place, ok := s.closing(input, op.Partition, s.final()); ok {
		op = algebra.Edit(op, func(t *plan.TopN) { t.Close, t.OnClose = &t.Partition[place], s.final() })
	}
	return algebra.New(op, input)
}

func (s *strategy) over(n *plan.Node, op *plan.Over) *plan.Node {
	input := s.facts.Of(n.Inputs[0])
	backwards := algebra.Every(op.Calls, func(call plan.OverCall) bool { return looksBack(call, n.Inputs[0]) })
	if !s.final() || !input.AppendOnly() || len(op.Order) == 0 || op.Order[0].Descending || !backwards {
		return n
	}
	_, timed := input.Time(op.Order[0].Column)
	return algebra.New(algebra.Edit(op, func(o *plan.Over) { o.OnClose = timed }), n.Inputs...)
}

// looksBack reports whether a call needs no row that comes after the current one's peers.
func looksBack(call plan.OverCall, input *plan.Node) bool {
	switch call.Func {
	case "row_number", "rank", "dense_rank":
		return true
	case "lag":
		if len(call.Args) == 1 {
			return true
		}
		project, ok := input.Op.(*plan.Project)
		return ok && project.Exprs[call.Args[1]].Kind == plan.Const && project.Exprs[call.Args[1]].Value.Int >= 0
	case "lead", "ntile", "percent_rank", "cume_dist":
		return false
	default:
		return call.To != nil && *call.To <= 0
	}
}
