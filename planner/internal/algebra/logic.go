package algebra

import (
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// Bool returns a boolean constant.
func Bool(b bool) *plan.Expr { return plan.NewConst(types.BoolValue(b), types.Bool) }

// Int returns a bigint constant.
func Int(n int64) *plan.Expr { return plan.NewConst(types.IntValue(n), types.Int8) }

// Null returns the NULL of a type.
func Null(t types.Type) *plan.Expr { return plan.NewConst(types.Null, t) }

// Make returns an expression that needs nothing but its arguments.
func Make(kind plan.ExprKind, t types.Type, args ...*plan.Expr) *plan.Expr {
	return &plan.Expr{Kind: kind, Type: t, Args: args}
}

// Compare applies a boolean operator to arguments that already have its types.
func Compare(symbol string, left, right *plan.Expr) *plan.Expr {
	return plan.NewCall(symbol, types.Bool, left, right)
}

// Not negates e.
func Not(e *plan.Expr) *plan.Expr { return Make(plan.Not, types.Bool, e) }

// IsNull tests e for NULL.
func IsNull(e *plan.Expr) *plan.Expr { return Make(plan.IsNull, types.Bool, e) }

// Same is left IS NOT DISTINCT FROM right.
func Same(left, right *plan.Expr) *plan.Expr {
	return Not(Make(plan.IsDistinct, types.Bool, left, right))
}

// And joins terms; with none it is true.
func And(terms ...*plan.Expr) *plan.Expr { return connect(plan.And, terms) }

// Or joins terms; with none it is false.
func Or(terms ...*plan.Expr) *plan.Expr { return connect(plan.Or, terms) }

func connect(kind plan.ExprKind, terms []*plan.Expr) *plan.Expr {
	switch len(terms) {
	case 0:
		return Bool(kind == plan.And)
	case 1:
		return terms[0]
	default:
		return Make(kind, types.Bool, terms...)
	}
}

// Conjuncts returns the terms that must all be true for e to be. A nil e has none.
func Conjuncts(e *plan.Expr) []*plan.Expr {
	if e == nil || IsBool(e, true) {
		return nil
	}
	if e.Kind != plan.And {
		return []*plan.Expr{e}
	}
	var terms []*plan.Expr
	for _, arg := range e.Args {
		terms = append(terms, Conjuncts(arg)...)
	}
	return terms
}

// IsBool reports whether e is the constant b.
func IsBool(e *plan.Expr, b bool) bool {
	return e.Kind == plan.Const && e.Type == types.Bool && !e.Value.Null && e.Value.Bool == b
}

// IsNullConst reports whether e is the constant NULL.
func IsNullConst(e *plan.Expr) bool { return e.Kind == plan.Const && e.Value.Null }

// Equality is a term that says two expressions are equal.
type Equality struct {
	Left, Right *plan.Expr
	// NullsMatch tells IS NOT DISTINCT FROM from =.
	NullsMatch bool
}

// AsEquality recognises = and IS NOT DISTINCT FROM.
func AsEquality(e *plan.Expr) (Equality, bool) {
	switch {
	case e.Kind == plan.Call && e.Func == "=":
		return Equality{Left: e.Args[0], Right: e.Args[1]}, true
	case e.Kind == plan.Not && e.Args[0].Kind == plan.IsDistinct:
		return Equality{Left: e.Args[0].Args[0], Right: e.Args[0].Args[1], NullsMatch: true}, true
	default:
		return Equality{}, false
	}
}

// Expr returns the term.
func (q Equality) Expr() *plan.Expr {
	if q.NullsMatch {
		return Same(q.Left, q.Right)
	}
	return Compare("=", q.Left, q.Right)
}

// Swapped returns q with its sides exchanged.
func (q Equality) Swapped() Equality {
	q.Left, q.Right = q.Right, q.Left
	return q
}

// Comparison is Left Symbol Right, for one of = < <= > >=.
type Comparison struct {
	Left, Right *plan.Expr
	Symbol      string
}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// AsComparison recognises a comparison, and turns it so that its left side is
// the one that passes the test.
func AsComparison(e *plan.Expr, isLeft func(*plan.Expr) bool) (Comparison, bool) {
	switch {
	case e.Kind != plan.Call || mirrored[e.Func] == "":
		return Comparison{}, false
	case isLeft(e.Args[0]):
		return Comparison{e.Args[0], e.Args[1], e.Func}, true
	default:
		return Comparison{e.Args[1], e.Args[0], mirrored[e.Func]}, isLeft(e.Args[1])
	}
}

// Subquery returns an expression that runs q for each row.
func Subquery(kind plan.ExprKind, t types.Type, q *plan.Node) *plan.Expr {
	return &plan.Expr{Kind: kind, Type: t, Query: q, Correlated: Correlated(q)}
}

// Exists tests whether q has a row that passes a condition.
func Exists(q *plan.Node, condition *plan.Expr) *plan.Expr {
	return Subquery(plan.Exists, types.Bool, Filter(q, condition))
}

// TrueOrNull is true if certain is, NULL if only possible is, and otherwise
// false. It gives "x = ANY (query)" its three values from two tests of existence.
func TrueOrNull(certain, possible *plan.Expr) *plan.Expr {
	return Or(certain, And(Null(types.Bool), possible))
}
