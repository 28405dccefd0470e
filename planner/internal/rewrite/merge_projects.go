package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
)

// mergeProjects makes one Project of two, unless something would then be computed
// twice, and drops one that changes nothing.
func mergeProjects(n *plan.Node) *plan.Node {
	outer, ok := n.Op.(*plan.Project)
	if !ok {
		return n
	}
	input := n.Inputs[0]
	if inner, ok := input.Op.(*plan.Project); ok && canMerge(outer.Exprs, inner.Exprs) {
		exprs := algebra.Map(outer.Exprs, func(e *plan.Expr) *plan.Expr { return algebra.Substitute(e, inner.Exprs) })
		return mergeProjects(algebra.With(n, &plan.Project{Exprs: exprs}, input.Inputs[0]))
	}
	if algebra.IsIdentity(outer.Exprs, len(input.Columns)) {
		return input
	}
	return n
}

func canMerge(outer, inner []*plan.Expr) bool {
	nested, used := slices.ContainsFunc(outer, algebra.HasSubquery), map[int]bool{}
	for _, c := range algebra.Uses(algebra.And(outer...), 0) {
		if e := inner[c]; e.Kind != plan.ColumnRef && e.Kind != plan.Const && (used[c] || nested || algebra.IsVolatile(e)) {
			return false
		}
		used[c] = true
	}
	return true
}
