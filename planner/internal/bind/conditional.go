package bind

import (
	"strings"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/types"
)

// branch is the clause of an expression that is not computed for every row, and so cannot return a set.
func (c clause) branch(construct string) clause {
	if c.sets {
		c.name, c.sets = construct, false
	}
	return c
}

// reuse builds an expression that reads an operand several times. A volatile
// operand must still be computed once, so it becomes the row of a subquery; wrap
// then moves the form's other parts inside that.
func (b *binder) reuse(operand *plan.Expr, times int, build func(operand *plan.Expr, wrap func(*plan.Expr) *plan.Expr) *plan.Expr) *plan.Expr {
	b.spend(times * algebra.Size(operand))
	if !algebra.IsVolatile(operand) {
		return build(operand, func(e *plan.Expr) *plan.Expr { return e })
	}
	wrap := func(e *plan.Expr) *plan.Expr { return algebra.Lift(e, 1) }
	row := algebra.Project(algebra.Unit(), []*plan.Expr{wrap(operand)})
	body := build(algebra.Column(row, 0), wrap)
	return &plan.Expr{Kind: plan.ScalarQuery, Type: body.Type, Query: algebra.Project(row, []*plan.Expr{body}), Correlated: true}
}

func (b *binder) caseExpr(s *scope, n *ast.Case) *plan.Expr {
	return in(s, s.clause.branch("CASE"), func() *plan.Expr {
		if n.Operand == nil {
			return b.branches(n, func(node ast.Expr) *plan.Expr { return b.expr(s, node) },
				func(node ast.Expr) *plan.Expr { return b.argument(s, node, types.Bool, "CASE/WHEN") })
		}
		operand := b.typed(b.expr(s, n.Operand))
		return b.reuse(operand, len(n.Whens), func(operand *plan.Expr, wrap func(*plan.Expr) *plan.Expr) *plan.Expr {
			value := func(node ast.Expr) *plan.Expr { return wrap(b.expr(s, node)) }
			return b.branches(n, value, func(node ast.Expr) *plan.Expr {
				return b.apply("=", node.Position(), operand, value(node))
			})
		})
	})
}

func (b *binder) branches(n *ast.Case, value, test func(ast.Expr) *plan.Expr) *plan.Expr {
	// PostgreSQL weighs the type of ELSE first.
	results := []*plan.Expr{untypedLiteral(types.Null, 0)}
	var tests []*plan.Expr
	for _, when := range n.Whens {
		tests, results = append(tests, test(when.If)), append(results, value(when.Then))
	}
	if n.Else != nil {
		results[0] = value(n.Else)
	}
	e := algebra.Make(plan.Case, b.unify("CASE", results, start(n.Whens[0].Then)))
	for i, test := range tests {
		e.Args = append(e.Args, test, results[i+1])
	}
	e.Args = append(e.Args, results[0])
	return e
}

func (b *binder) conditional(s *scope, n *ast.Conditional) *plan.Expr {
	construct := strings.ToUpper(n.Name)
	c := s.clause
	if n.Name == "coalesce" {
		c = c.branch(construct)
	}
	args := in(s, c, func() []*plan.Expr { return b.exprs(s, n.Args) })
	if n.Name == "nullif" {
		return b.nullIf(args[0], args[1], n.Position())
	}
	t := b.unify(construct, args, start(n.Args[len(n.Args)-1]))
	if n.Name != "coalesce" {
		b.comparable(args[0], "ordering", n.Position())
	}
	return algebra.Make(plan.ExprKind(n.Name), t, args...)
}

func (b *binder) nullIf(value, other *plan.Expr, pos int) *plan.Expr {
	// PostgreSQL compares integers of different widths directly, so they keep their type.
	if compared := b.apply("=", pos, value, other).Args[0]; !isInteger(value.Type) || !isInteger(compared.Type) {
		value = compared
	}
	return b.reuse(value, 2, func(value *plan.Expr, wrap func(*plan.Expr) *plan.Expr) *plan.Expr {
		return algebra.Make(plan.Case, value.Type, b.apply("=", pos, value, wrap(other)), algebra.Null(value.Type), value)
	})
}

func isInteger(t types.Type) bool { return t == types.Int2 || t == types.Int4 || t == types.Int8 }
