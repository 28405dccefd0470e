package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// extractJoinKeys makes hash keys of the equalities between a join's two sides.
// It follows the rewrites that move conditions, which know only Residual.
func extractJoinKeys(n *plan.Node) *plan.Node {
	op, ok := n.Op.(*plan.Join)
	if !ok {
		return n
	}
	width, rightWidth := len(n.Inputs[0].Columns), len(n.Inputs[1].Columns)
	terms := algebra.Conjuncts(op.Residual)
	// All keys treat NULL alike, so IS NOT DISTINCT FROM is a key only where there is no =.
	nullsMatch := !slices.ContainsFunc(terms, func(term *plan.Expr) bool {
		q, ok := acrossSides(term, width, width+rightWidth)
		return ok && !q.NullsMatch
	})
	keyed := &plan.Join{Type: op.Type}
	left, right := algebra.Extend(n.Inputs[0]), algebra.Extend(n.Inputs[1])
	var rest []*plan.Expr
	for _, term := range terms {
		if q, ok := acrossSides(term, width, width+rightWidth); ok && q.NullsMatch == nullsMatch {
			keyed.LeftKeys = append(keyed.LeftKeys, left.Add(q.Left))
			keyed.RightKeys = append(keyed.RightKeys, right.Add(algebra.Shift(q.Right, -width)))
			keyed.NullsMatch = nullsMatch
		} else {
			rest = append(rest, term)
		}
	}
	moved := func(c int) int {
		if c < width {
			return c
		}
		return c - width + len(left.Exprs)
	}
	keyed.Residual = algebra.Residual(renumberAll(rest, moved))
	return algebra.Pick(algebra.New(keyed, left.Node(), right.Node()), algebra.Map(algebra.Range(0, len(n.Columns)), moved))
}

// acrossSides recognises an equality of something on the left with something on the right.
func acrossSides(term *plan.Expr, width, end int) (algebra.Equality, bool) {
	q, ok := algebra.AsEquality(term)
	if !ok || !algebra.IsPure(term) || algebra.HasSubquery(term) || q.Left.Type.Base() != q.Right.Type.Base() || q.Left.Type.ID == types.RecordID {
		return q, false
	}
	reads := func(e *plan.Expr, first, end int) bool {
		return len(algebra.Uses(e, 0)) > 0 && algebra.Within(e, first, end)
	}
	if !reads(q.Left, 0, width) {
		q = q.Swapped()
	}
	return q, reads(q.Left, 0, width) && reads(q.Right, width, end)
}
