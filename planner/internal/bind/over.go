package bind

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/funcs"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// windowFunction is a call with OVER. Its partition and order number its inputs too.
type windowFunction struct {
	*aggregate
	partition []int
	order     []plan.SortKey
	// frame has only Range, From and To set.
	frame plan.OverCall
}

func (w *windowFunction) equal(other *windowFunction) bool {
	return w.aggregate.equal(other.aggregate) && slices.Equal(w.partition, other.partition) && slices.Equal(w.order, other.order) &&
		w.frame.Range == other.frame.Range && samePointee(w.frame.From, other.frame.From) && samePointee(w.frame.To, other.frame.To)
}

func (b *binder) windowFunction(s *scope, n *ast.Call, kind funcs.Kind) *plan.Expr {
	checkWindowCall(s.clause, n, kind)
	w := in(s, clause{name: "window definitions", call: windowCall, aggregates: true, subqueries: true}, func() *windowFunction {
		w := &windowFunction{aggregate: b.aggregateOf(s, n)}
		for _, node := range n.Over.PartitionBy {
			w.partition = append(w.partition, w.add(b.comparable(b.expr(s, node), "equality", start(node))))
		}
		for _, key := range n.Over.OrderBy {
			w.order = append(w.order, sortKey(w.add(b.comparable(b.expr(s, key.Expr), "ordering", start(key.Expr))), key))
		}
		return w
	})
	b.frame(w, n.Over)
	i := slices.IndexFunc(s.calls.windows, w.equal)
	if i < 0 {
		i, s.calls.windows = len(s.calls.windows), append(s.calls.windows, w)
	}
	return windowCall.column(i, w.Type)
}

func checkWindowCall(c clause, n *ast.Call, kind funcs.Kind) {
	switch pos := n.Position(); {
	case c.call == aggregateCall:
		fail(pos, sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case c.call == windowCall:
		fail(pos, sqlerr.WindowingError, "window function calls cannot be nested")
	case !c.windows:
		fail(pos, sqlerr.WindowingError, "window functions are not allowed in %s", c.name)
	case n.Distinct:
		raise(pos, sqlerr.Unsupported("DISTINCT in a window function"))
	case n.OrderBy != nil:
		raise(pos, sqlerr.Unsupported("an aggregate's ORDER BY in a window function"))
	case n.Filter != nil && kind == funcs.Window:
		raise(pos, sqlerr.Unsupported("FILTER on a window function that is not an aggregate"))
	}
}

func (b *binder) frame(w *windowFunction, over *ast.Window) {
	frame := over.Frame
	if frame == nil {
		frame = &ast.Frame{End: ast.Bound{Kind: ast.CurrentRow}}
	}
	if frame.Unit == ast.GroupsFrame {
		raise(over.Position(), sqlerr.Unsupported("a GROUPS frame").WithHint("Use ROWS or RANGE."))
	}
	w.frame.Range = frame.Unit == ast.RangeFrame
	w.frame.From, w.frame.To = b.frameBound(w, frame.Start), b.frameBound(w, frame.End)
	if w.frame.Range && len(w.order) == 0 {
		// With no order, every row is a peer of every other.
		w.frame = plan.OverCall{}
	}
}

func (b *binder) frameBound(w *windowFunction, bound ast.Bound) *int64 {
	switch bound.Kind {
	case ast.CurrentRow:
		return new(int64(0))
	case ast.Preceding:
		return new(-b.frameOffset(w, bound.Offset))
	case ast.Following:
		return new(b.frameOffset(w, bound.Offset))
	default:
		return nil
	}
}

func (b *binder) frameOffset(w *windowFunction, node ast.Expr) int64 {
	var offset int64
	if w.frame.Range {
		offset = b.rangeOffset(w, node)
	} else {
		offset = b.constant(node, types.Int8, "ROWS").Int
	}
	if offset < 0 {
		fail(start(node), sqlerr.InvalidWindowFrameSize, "frame offset must not be negative")
	}
	return offset
}

// rangeOffset returns an offset in the units of the ordering column.
func (b *binder) rangeOffset(w *windowFunction, node ast.Expr) int64 {
	if len(w.order) != 1 {
		fail(start(node), sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	t := w.inputs[w.order[0].Column].Type.Base()
	if isInteger(t) {
		return b.constant(node, types.Int8, "RANGE").Int
	}
	if !algebra.IsTimestamp(t) && t != types.Date && t != types.Time {
		fail(start(node), sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", t)
	}
	span := b.constant(node, types.Interval, "RANGE").Span
	micros := fixedLength(span, "a RANGE offset", start(node))
	switch {
	case t == types.TimestampTZ && span.Days != 0 && !algebra.IsFixedZone(b.Settings):
		raise(start(node), sqlerr.Unsupported("a RANGE offset in days, in a time zone whose days vary in length,").WithHint("Give it in hours."))
	case t == types.Date && micros%types.MicrosPerDay != 0:
		raise(start(node), sqlerr.Unsupported("a RANGE offset of part of a day over dates"))
	case t == types.Date:
		return micros / types.MicrosPerDay
	}
	return micros
}

// computeWindows adds one Over for each distinct window. Each has its own
// projection right below it, where the operator can see which arguments are constants.
func (sel *selection) computeWindows() {
	columns := make([]int, len(sel.calls.windows))
	for waiting := algebra.Range(0, len(columns)); len(waiting) > 0; {
		below, first := algebra.Extend(sel.node), sel.calls.windows[waiting[0]]
		var same []int
		same, waiting = algebra.Split(waiting, func(i int) bool { return sel.calls.windows[i].sameWindow(first) })
		column := func(input int) int { return below.Add(first.inputs[input]) }
		op := &plan.Over{Partition: algebra.Map(first.partition, column), Order: algebra.RenumberOrder(first.order, column)}
		for _, i := range same {
			call := sel.calls.windows[i].frame
			call.AggCall = sel.calls.windows[i].place(below.Add)
			op.Calls = append(op.Calls, call)
		}
		for position, i := range same {
			columns[i] = len(below.Exprs) + position
		}
		sel.node = algebra.New(op, below.Node())
	}
	sel.realise(windowCall, func(i int) int { return columns[i] })
}

func (w *windowFunction) sameWindow(other *windowFunction) bool {
	same := func(a, b int) bool { return algebra.Equal(w.inputs[a], other.inputs[b]) }
	return slices.EqualFunc(w.partition, other.partition, same) && slices.EqualFunc(w.order, other.order, func(a, b plan.SortKey) bool {
		return same(a.Column, b.Column) && a.Descending == b.Descending && a.NullsFirst == b.NullsFirst
	})
}
