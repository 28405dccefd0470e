package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
)

var swappedJoins = map[plan.JoinType]plan.JoinType{plan.Inner: plan.Inner, plan.Left: plan.Right, plan.Right: plan.Left, plan.Full: plan.Full}

// streamLargeSide moves a stream's rows to the left of a one-off join, which
// holds its right side in memory. It follows extractJoinKeys.
func (r *Rewriter) streamLargeSide(n *plan.Node) *plan.Node {
	op, ok := n.Op.(*plan.Join)
	if !ok || !algebra.YieldsRight(op.Type) || r.Facts.Of(n.Inputs[0]).Stream != nil || r.Facts.Of(n.Inputs[1]).Stream == nil {
		return n
	}
	right := len(n.Inputs[1].Columns)
	positions := slices.Concat(algebra.Range(right, len(n.Columns)), algebra.Range(0, right))
	swapped := &plan.Join{Type: swappedJoins[op.Type], LeftKeys: op.RightKeys, RightKeys: op.LeftKeys, NullsMatch: op.NullsMatch}
	swapped.Residual = algebra.Residual(renumberAll(algebra.Conjuncts(op.Residual), func(c int) int { return positions[c] }))
	return algebra.Pick(algebra.New(swapped, n.Inputs[1], n.Inputs[0]), positions)
}
