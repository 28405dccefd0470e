package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
)

// unnestLateral removes an Apply. Functions in FROM run on the outer rows
// themselves; in a continuous query, any other LATERAL item becomes a join.
func (r *Rewriter) unnestLateral(n *plan.Node, op *plan.Apply) *plan.Node {
	outer, q := n.Inputs[0], op.Query
	if _, isFunction := q.Op.(*plan.Expand); op.Type == plan.Inner || isFunction && algebra.IsUnit(q.Inputs[0]) {
		if inlined, ok := inline(outer, q, op.Type == plan.Left); ok {
			return inlined
		}
	}
	if r.OneOff {
		return n
	}
	u := &unnester{Rewriter: r, outer: outer}
	if !isSingle(q) {
		if p, ok := u.pull(q); ok {
			return algebra.Prefix(u.join(op.Type, p), len(n.Columns))
		}
		return n
	}
	row, ok := u.attach(q)
	if !ok {
		return n
	}
	if op.Type == plan.Inner {
		u.outer, row.present = algebra.Filter(u.outer, row.present), algebra.Bool(true)
	}
	exprs := slices.Concat(algebra.Row(outer), algebra.Map(row.exprs[:len(q.Columns)], row.orNull))
	return algebra.Named(u.outer, exprs, algebra.Names(n))
}

// inline stacks a query that reads no relation on the outer rows, with its columns after theirs.
func inline(outer, q *plan.Node, keepEmpty bool) (*plan.Node, bool) {
	if len(q.Inputs) != 1 {
		return outer, algebra.IsUnit(q)
	}
	below, ok := inline(outer, q.Inputs[0], keepEmpty)
	if !ok {
		return nil, false
	}
	row := algebra.Row(below)[len(outer.Columns):]
	exprs := algebra.Map(q.Exprs(), func(e *plan.Expr) *plan.Expr { return hoist(e, row) })
	switch op := q.Op.(type) {
	case *plan.Filter:
		return algebra.Filter(below, exprs...), true
	case *plan.Project:
		return algebra.Named(below, slices.Concat(algebra.Row(outer), exprs), slices.Concat(algebra.Names(outer), algebra.Names(q))), true
	case *plan.Expand:
		return algebra.New(&plan.Expand{Calls: exprs, Ordinality: op.Ordinality, KeepEmpty: op.KeepEmpty || keepEmpty}, below), true
	default:
		return nil, false
	}
}
