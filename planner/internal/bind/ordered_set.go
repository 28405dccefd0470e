package bind

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

func isOrderedSet(name ast.Name) bool {
	return name.Name == "mode" || name.Name == "percentile_cont" || name.Name == "percentile_disc"
}

// orderedSetCall returns f(args) WITHIN GROUP (ORDER BY x) with x as its last argument too.
func orderedSetCall(n *ast.Call) *ast.Call {
	switch {
	case !n.WithinGroup:
		fail(n.Position(), sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", n.Name)
	case n.Over != nil:
		fail(n.Position(), sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", n.Name)
	case len(n.OrderBy) != 1:
		fail(n.Position(), sqlerr.UndefinedFunction, "%s takes one expression in WITHIN GROUP", n.Name)
	}
	call := *n
	call.Args = append(slices.Clip(n.Args), n.OrderBy[0].Expr)
	return &call
}

// orderedValue returns the argument that WITHIN GROUP sorts. The others must be the same in every row.
func (b *binder) orderedValue(n *ast.Call, args []*plan.Expr) *plan.Expr {
	for i, arg := range args[:len(args)-1] {
		if len(algebra.Uses(arg, 0)) > 0 || algebra.IsVolatile(arg) {
			raise(start(n.Args[i]), sqlerr.Unsupported("a fraction of %s that is not a constant", n.Name).WithHint("For several, give an array."))
		}
		b.checkFractions(arg, start(n.Args[i]))
	}
	return args[len(args)-1]
}

// checkFractions refuses a constant out of range now, which would otherwise fail a query at its first row.
func (b *binder) checkFractions(arg *plan.Expr, pos int) {
	if arg.Contains(func(e *plan.Expr) bool { return e.Kind == plan.Param || e.Kind == plan.OuterRef || e.Query != nil }) {
		return
	}
	value, err := b.Fold(arg)
	raise(pos, err)
	fractions := []types.Value{value}
	if arg.Type.Array {
		fractions = types.Elements(types.Float8, value)
	}
	for _, f := range fractions {
		if valid := f.Null || f.Float >= 0 && f.Float <= 1; !valid {
			fail(pos, sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", f.Float)
		}
	}
}
