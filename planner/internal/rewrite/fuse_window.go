package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
)

// FuseWindow lets an aggregate assign the windows that it groups by. It then
// takes a row once however many windows hop over it, and keeps no rows for a session.
func FuseWindow(n *plan.Node, appendOnly func(*plan.Node) bool) *plan.Node {
	op, ok := n.Op.(*plan.Aggregate)
	if !ok || algebra.FirstKey(op) > 0 {
		return n
	}
	f, ok := descend(n.Inputs[0])
	if !ok {
		return n
	}
	fused, outputs, ok := f.fuse(op)
	if !ok || !f.assignWindow(fused, appendOnly) {
		return n
	}
	node := algebra.New(fused, f.below.Node())
	onBounds := renumberAll(f.terms, func(c int) int { return c - f.width })
	return algebra.Pick(algebra.Filter(node, onBounds...), outputs)
}

// fusion is the input of an aggregate, seen as expressions over a window operator's output.
type fusion struct {
	window *plan.Node
	// width is where window_start lies in that output.
	width int
	exprs []*plan.Expr
	// terms filter on the windows' bounds alone.
	terms []*plan.Expr
	below *algebra.Projection
}

// descend looks through projections and filters for a window.
func descend(n *plan.Node) (*fusion, bool) {
	switch n.Op.(type) {
	case *plan.Window, *plan.Session:
		return &fusion{window: n, width: len(n.Inputs[0].Columns), exprs: algebra.Row(n), below: algebra.NewProjection(n.Inputs[0])}, true
	case *plan.Project, *plan.Filter:
	default:
		return nil, false
	}
	f, ok := descend(n.Inputs[0])
	if !ok {
		return nil, false
	}
	exprs := algebra.Map(n.Exprs(), func(e *plan.Expr) *plan.Expr { return inlineColumns(e, f.exprs) })
	if slices.Contains(exprs, nil) || !algebra.Every(exprs, isMovable) {
		return nil, false
	}
	if _, isProject := n.Op.(*plan.Project); isProject {
		f.exprs = exprs
		return f, true
	}
	f.terms = append(f.terms, exprs[0])
	return f, algebra.IsPure(exprs[0]) && algebra.Within(exprs[0], f.width, f.width+2)
}

// fuse returns the aggregate without its keys on the window's bounds, and where each old output now lies.
func (f *fusion) fuse(op *plan.Aggregate) (fused *plan.Aggregate, outputs []int, ok bool) {
	fused, ok = &plan.Aggregate{}, true
	place := func(c int) int {
		if !algebra.Within(f.exprs[c], 0, f.width) {
			ok = false
			return 0
		}
		return f.below.Add(f.exprs[c])
	}
	for _, key := range op.Keys {
		if e := f.exprs[key]; e.Kind == plan.ColumnRef && e.Index >= f.width {
			outputs = append(outputs, e.Index-f.width)
		} else {
			outputs, fused.Keys = append(outputs, 2+len(fused.Keys)), append(fused.Keys, place(key))
		}
	}
	for i, call := range op.Calls {
		outputs, fused.Calls = append(outputs, 2+len(fused.Keys)+i), append(fused.Calls, algebra.RenumberCall(call, place))
	}
	return fused, outputs, ok && len(fused.Keys) < len(op.Keys)
}

// assignWindow gives the aggregate the window. Sessions merge but cannot split
// without their rows, so those need an input that only appends, and the same keys.
func (f *fusion) assignWindow(fused *plan.Aggregate, appendOnly func(*plan.Node) bool) bool {
	input := f.window.Inputs[0]
	switch op := algebra.RenumberOp(f.window, func(c int) int { return f.below.Add(algebra.Column(input, c)) }).(type) {
	case *plan.Window:
		fused.Window = op
	case *plan.Session:
		sameKeys := slices.Equal(slices.Sorted(slices.Values(op.Keys)), slices.Sorted(slices.Values(fused.Keys)))
		if !sameKeys || !appendOnly(input) {
			return false
		}
		op.Keys, fused.Session = fused.Keys, op
	}
	return true
}
