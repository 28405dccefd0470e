package bind

import (
	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// nested binds a query inside an expression.
func (b *binder) nested(s *scope, q *ast.Query, pos int) *plan.Node {
	if !s.clause.subqueries {
		fail(pos, sqlerr.FeatureNotSupported, "cannot use subquery in %s", s.clause.name)
	}
	node := b.finish(b.query(s.inside(), q))
	b.spendOn(node)
	return node
}

// operatorWork is the cost of planning an operator, in expressions.
const operatorWork = 50

// spendOn charges for a subquery, which gets its own copy of every WITH query and view that it reads.
func (b *binder) spendOn(subquery *plan.Node) {
	for _, n := range plan.Nodes(subquery) {
		b.spend(operatorWork)
		for _, inner := range n.Subqueries() {
			b.spendOn(inner)
		}
	}
}

func (b *binder) subquery(s *scope, n *ast.Subquery) *plan.Expr {
	q := b.nested(s, n.Query, n.Position())
	if n.Kind == ast.ExistsSubquery {
		return algebra.Subquery(plan.Exists, types.Bool, algebra.Prefix(q, 0))
	}
	if len(q.Columns) != 1 {
		fail(n.Position(), sqlerr.SyntaxError, "subquery must return only one column")
	}
	t := q.Columns[0].Type
	if n.Kind == ast.ScalarSubquery {
		return algebra.Subquery(plan.ScalarQuery, t, q)
	}
	if t.Array {
		raise(n.Position(), errDimensions)
	}
	return algebra.Subquery(plan.ArrayQuery, types.ArrayOf(t), q)
}

// compareWithRows compares an operand of the outer row with a row of q, as an expression inside q.
func (b *binder) compareWithRows(left operand, symbol string, q *plan.Node, pos int) *plan.Expr {
	switch {
	case len(q.Columns) > len(left.fields):
		fail(pos, sqlerr.SyntaxError, "subquery has too many columns")
	case len(q.Columns) < len(left.fields):
		fail(pos, sqlerr.SyntaxError, "subquery has too few columns")
	}
	lifted := algebra.Map(left.fields, func(e *plan.Expr) *plan.Expr { return algebra.Lift(e, 1) })
	test := b.compare(symbol, operand{lifted, true}, operand{algebra.Row(q), true}, pos)
	if test.Type != types.Bool {
		fail(pos, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type)
	}
	return test
}

func (b *binder) compareWithQuery(s *scope, left operand, symbol string, n *ast.Subquery) *plan.Expr {
	q := b.nested(s, n.Query, n.Position())
	test := b.compareWithRows(left, symbol, q, n.Position())
	return algebra.Subquery(plan.ScalarQuery, types.Bool, algebra.Project(q, []*plan.Expr{test}))
}

// quantifiedQuery binds ANY, ALL and IN over a subquery. One column is gathered
// into an array, which an uncorrelated query does once. Rows and arrays cannot
// be, and become tests of existence.
func (b *binder) quantifiedQuery(s *scope, n *ast.Quantified) *plan.Expr {
	left, q := b.operand(s, n.Left), b.nested(s, n.Query, n.Position())
	test := b.compareWithRows(left, n.Symbol, q, n.Position())
	if len(left.fields) == 1 && !test.Args[1].Type.Array {
		items := algebra.Project(q, test.Args[1:])
		array := algebra.Subquery(plan.ArrayQuery, types.ArrayOf(test.Args[1].Type), items)
		return quantify(quantifier(n), n.Symbol, algebra.Lift(test.Args[0], -1), array)
	}
	b.spend(algebra.Size(test))
	return negate(algebra.TrueOrNull(algebra.Exists(q, negate(test, n.All)), algebra.Exists(q, algebra.IsNull(test))), n.All)
}
