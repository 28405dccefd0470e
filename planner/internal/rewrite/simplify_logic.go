package rewrite

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// simplifyLogic moves NOT inwards and drops constants from AND and OR, so that
// later rewrites see plain comparisons. The arguments are simple already.
func simplifyLogic(e *plan.Expr) *plan.Expr {
	switch e.Kind {
	case plan.Not:
		return negate(e.Args[0])
	case plan.And, plan.Or:
		return connect(e.Kind, e.Args)
	default:
		return e
	}
}

func negate(e *plan.Expr) *plan.Expr {
	switch {
	case e.Kind == plan.Not:
		return e.Args[0]
	case algebra.IsNullConst(e):
		return e
	case e.Kind == plan.Const:
		return algebra.Bool(!e.Value.Bool)
	case e.Kind == plan.And:
		return connect(plan.Or, algebra.Map(e.Args, negate))
	case e.Kind == plan.Or:
		return connect(plan.And, algebra.Map(e.Args, negate))
	case e.Kind == plan.Call && opposites[e.Func] != "":
		return algebra.Compare(opposites[e.Func], e.Args[0], e.Args[1])
	default:
		return algebra.Not(e)
	}
}

func connect(kind plan.ExprKind, args []*plan.Expr) *plan.Expr {
	decisive := kind == plan.Or
	var terms []*plan.Expr
	for _, arg := range args {
		switch {
		case algebra.IsBool(arg, decisive):
			return arg
		case arg.Kind == kind:
			terms = append(terms, arg.Args...)
		case !algebra.IsBool(arg, !decisive):
			terms = append(terms, arg)
		}
	}
	if decisive {
		return algebra.Or(terms...)
	}
	return algebra.And(terms...)
}

// whenTrue simplifies a condition of which only truth matters, so that NULL is as good as false.
func whenTrue(e *plan.Expr) *plan.Expr {
	switch {
	case algebra.IsNullConst(e):
		return algebra.Bool(false)
	case e.Kind == plan.And || e.Kind == plan.Or:
		if args := algebra.Map(e.Args, whenTrue); !slices.Equal(args, e.Args) {
			return connect(e.Kind, args)
		}
	}
	return e
}

// spellOut writes ANY or ALL over a subquery as tests of existence, which can become joins.
func spellOut(e *plan.Expr, input []types.Column) *plan.Expr {
	if !isQuantifiedQuery(e) {
		return simplifyLogic(e)
	}
	value, q := e.Args[0], e.Args[1].Query
	item := algebra.Column(q, 0)
	test := algebra.Compare(e.Func, algebra.Lift(value, 1), item)
	if e.Kind == plan.All {
		test = negate(test)
	}
	var unknown []*plan.Expr
	if !q.Columns[0].NotNull {
		unknown = append(unknown, algebra.Exists(q, algebra.IsNull(item)))
	}
	if !algebra.NotNull(value, input) {
		unknown = append(unknown, algebra.And(algebra.IsNull(value), algebra.Exists(q, algebra.Bool(true))))
	}
	found := algebra.Rewrite(algebra.TrueOrNull(algebra.Exists(q, test), algebra.Or(unknown...)), simplifyLogic)
	if e.Kind == plan.All {
		return negate(found)
	}
	return found
}

// isQuantifiedQuery recognises a comparison with ANY or ALL of a subquery's rows.
func isQuantifiedQuery(e *plan.Expr) bool {
	return (e.Kind == plan.Any || e.Kind == plan.All) && e.Args[1].Kind == plan.ArrayQuery && !algebra.IsVolatile(e)
}
