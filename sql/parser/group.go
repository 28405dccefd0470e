package parser

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// maxGroupingSets is PostgreSQL's limit.
const maxGroupingSets = 4096

// groupBy converts GROUP BY, with each ROLLUP and CUBE spelt out as sets.
func (c *converter) groupBy(s *ast.Select, n *pg.SelectStmt) {
	if !slices.ContainsFunc(n.GroupClause, func(item *pg.Node) bool { return item.GetGroupingSet() != nil }) {
		c.groupKeys(s, n.GroupClause...)
		return
	}
	s.GroupingSets, s.DistinctSets = [][]int{nil}, n.GroupDistinct
	for _, item := range n.GroupClause {
		s.GroupingSets = crossSets(s.GroupingSets, c.groupingSets(s, item))
	}
}

// groupKeys adds keys, and returns their places. Parentheses around several of them mean nothing.
func (c *converter) groupKeys(s *ast.Select, nodes ...*pg.Node) (places []int) {
	for _, node := range nodes {
		if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			places = append(places, c.groupKeys(s, row.Args...)...)
		} else {
			places, s.GroupBy = append(places, len(s.GroupBy)), append(s.GroupBy, c.expr(node))
		}
	}
	return places
}

// groupingSets returns the sets that one item stands for.
func (c *converter) groupingSets(s *ast.Select, item *pg.Node) [][]int {
	n := item.GetGroupingSet()
	if n == nil {
		return [][]int{c.groupKeys(s, item)}
	}
	sets := [][]int{nil}
	if n.Kind == pg.GroupingSetKind_GROUPING_SET_SETS {
		sets = nil
	}
	for _, part := range n.Content {
		switch n.Kind {
		case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], c.groupKeys(s, part)))
		case pg.GroupingSetKind_GROUPING_SET_CUBE:
			sets = crossSets(sets, [][]int{c.groupKeys(s, part), nil})
		default:
			sets = append(sets, c.groupingSets(s, part)...)
		}
		checkSetCount(len(sets))
	}
	return sets
}

func crossSets(left, right [][]int) (sets [][]int) {
	checkSetCount(len(left) * len(right))
	for _, l := range left {
		for _, r := range right {
			sets = append(sets, slices.Concat(l, r))
		}
	}
	return sets
}

func checkSetCount(count int) {
	if count > maxGroupingSets {
		panic(invalid(0, sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets))
	}
}
