package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/funcs"
	"github.com/freshet-sql/freshet/sql/types"
)

// readByKey tells a scan which one row a filter on the whole primary key needs.
func (r *Rewriter) readByKey(n *plan.Node) *plan.Node {
	filter, ok := n.Op.(*plan.Filter)
	if !ok {
		return n
	}
	scan, ok := n.Inputs[0].Op.(*plan.Scan)
	if !ok {
		return n
	}
	rel := r.Facts.Catalog.Relation(scan.Relation)
	if rel.Mode == plan.Append || rel.Kind == catalog.System || rel.Connector != "" && !rel.Mirrored {
		return n
	}
	terms := algebra.Conjuncts(filter.Predicate)
	key := algebra.Map(rel.Key, func(position int) *plan.Expr { return pinnedValue(terms, slices.Index(scan.Columns, position)) })
	if len(key) == 0 || slices.Contains(key, nil) {
		return n
	}
	return algebra.New(filter, algebra.With(n.Inputs[0], algebra.Edit(scan, func(s *plan.Scan) { s.Key = key })))
}

// pinnedValue returns what a term says that a column equals for a whole run of the query, or nil.
func pinnedValue(terms []*plan.Expr, column int) *plan.Expr {
	isColumn := func(e *plan.Expr) bool {
		if e.Kind == plan.Cast && keepsBytes(e.Args[0].Type, e.Type) {
			e = e.Args[0]
		}
		return e.Kind == plan.ColumnRef && e.Index == column
	}
	varies := func(e *plan.Expr) bool { return e.Kind == plan.ColumnRef || e.Query != nil }
	for _, term := range terms {
		if c, ok := algebra.AsComparison(term, isColumn); ok && c.Symbol == "=" && !c.Right.Contains(varies) && algebra.IsPure(c.Right) {
			return c.Right
		}
	}
	return nil
}

// keepsBytes reports whether a cast leaves the value as it is held.
func keepsBytes(from, to types.Type) bool {
	integers := []types.Type{types.Int2, types.Int4, types.Int8}
	return funcs.InjectiveCast(from, to) &&
		(slices.Contains(integers, from) && slices.Contains(integers, to) || from.Base() == types.Varchar && to == types.Text)
}
