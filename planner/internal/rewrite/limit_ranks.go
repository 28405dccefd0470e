package rewrite

import (
	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
)

// limitRanks turns a filter that caps row_number, rank or dense_rank into TopN,
// which need not number the rows that fall outside. It follows pushFilters, which
// leaves that filter right above the Over.
func limitRanks(n *plan.Node) *plan.Node {
	filter, ok := n.Op.(*plan.Filter)
	if !ok {
		return n
	}
	over, ok := n.Inputs[0].Op.(*plan.Over)
	if !ok || len(over.Calls) != 1 {
		return n
	}
	top := &plan.TopN{Partition: over.Partition, Order: over.Order, Rank: over.Calls[0].Func, Limit: -1, WithRank: true}
	if top.Rank != "row_number" && top.Rank != "rank" && top.Rank != "dense_rank" {
		return n
	}
	var rest []*plan.Expr
	for _, term := range algebra.Conjuncts(filter.Predicate) {
		limit, exact, ok := rankLimit(term, len(n.Columns)-1)
		if ok && (top.Limit < 0 || limit < top.Limit) {
			top.Limit = limit
		}
		if !exact {
			rest = append(rest, term)
		}
	}
	if top.Limit < 0 {
		return n
	}
	return algebra.Filter(algebra.New(top, n.Inputs[0].Inputs[0]), rest...)
}

// rankLimit returns the greatest rank that passes a term, and whether all lesser ones do.
func rankLimit(term *plan.Expr, rank int) (limit int64, exact, ok bool) {
	c, ok := algebra.AsComparison(term, func(e *plan.Expr) bool { return e.Kind == plan.ColumnRef && e.Index == rank })
	if !ok || c.Right.Kind != plan.Const || c.Right.Value.Null {
		return 0, false, false
	}
	switch limit = max(0, c.Right.Value.Int); c.Symbol {
	case "<":
		return max(0, limit-1), true, true
	case "<=":
		return limit, true, true
	case "=":
		return limit, limit <= 1, true
	default:
		return 0, false, false
	}
}
