package bind

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

func (b *binder) setOperation(o outside, body *ast.SetOperation) *result {
	first, second := b.query(o, body.Left), b.query(o, body.Right)
	if len(first.exprs) != len(second.exprs) {
		pos := 0
		if len(second.targets) > 0 {
			pos = second.targets[0].pos
		}
		fail(pos, sqlerr.SyntaxError, "each %s query must have the same number of columns", body.Op)
	}
	targets := slices.Clone(first.targets)
	for i := range targets {
		pair := []*plan.Expr{first.exprs[i], second.exprs[i]}
		b.unify(string(body.Op), pair, second.targets[i].pos)
		if body.Op != ast.Union || !body.All {
			b.comparable(pair[0], "equality", targets[i].pos)
		}
		first.exprs[i], second.exprs[i], targets[i].label = pair[0], pair[1], label{name: targets[i].name}
	}
	return resultOf(combine(body, b.finish(first), b.finish(second)), targets)
}

func combine(body *ast.SetOperation, left, right *plan.Node) *plan.Node {
	switch {
	case body.Op == ast.Union && body.All:
		return union(left, right)
	case body.Op == ast.Union:
		return algebra.Distinct(union(left, right))
	case body.All:
		return counted(body.Op, left, right)
	}
	kind := plan.Semi
	if body.Op == ast.Except {
		kind = plan.Anti
	}
	same := algebra.Map(algebra.Row(left), func(c *plan.Expr) *plan.Expr {
		return algebra.Same(c, algebra.Shift(c, len(left.Columns)))
	})
	return algebra.Join(kind, algebra.Distinct(left), algebra.Distinct(right), same...)
}

func union(left, right *plan.Node) *plan.Node {
	if _, ok := left.Op.(*plan.Union); ok {
		return algebra.New(left.Op, append(slices.Clip(left.Inputs), right)...)
	}
	return algebra.New(&plan.Union{}, left, right)
}

// counted is INTERSECT ALL or EXCEPT ALL: it counts each row on both sides, and
// repeats it as often as the two counts say.
func counted(op ast.SetOp, left, right *plan.Node) *plan.Node {
	width := len(left.Columns)
	tagged := func(side *plan.Node, isLeft bool) *plan.Node {
		return algebra.Project(side, append(algebra.Row(side), algebra.Bool(isLeft), algebra.Bool(!isLeft)))
	}
	count := func(tag int) plan.AggCall { return plan.AggCall{Func: "count", Type: types.Int8, Filter: &tag} }
	counts := algebra.New(&plan.Aggregate{Keys: algebra.Range(0, width), Calls: []plan.AggCall{count(width), count(width + 1)}},
		union(tagged(left, true), tagged(right, false)))
	both := algebra.Row(counts)[width:]
	copies := algebra.Make(plan.Least, types.Int8, both...)
	if op == ast.Except {
		copies = plan.NewCall("-", types.Int8, both...)
	}
	repeat := plan.NewCall("generate_series", types.Int8, algebra.Int(1), copies)
	return algebra.Prefix(algebra.New(&plan.Expand{Calls: []*plan.Expr{repeat}}, counts), width)
}
