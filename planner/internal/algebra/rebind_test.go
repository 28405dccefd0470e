package algebra

import (
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

func ref(level, index int) *plan.Expr { return Ref{level, index, types.Int8}.Expr() }

func sum(args ...*plan.Expr) *plan.Expr { return plan.NewCall("+", types.Int8, args...) }

func scalar(e *plan.Expr) *plan.Expr {
	return Subquery(plan.ScalarQuery, e.Type, Project(Values([]types.Column{{Type: types.Int8}}, nil), []*plan.Expr{e}))
}

func TestSubstituteReachesIntoSubqueries(t *testing.T) {
	// Column 0 of the outermost row is read at three depths; the innermost query also reads its own.
	e := sum(ref(0, 0), scalar(sum(ref(1, 0), scalar(sum(ref(2, 0), ref(0, 0))))))
	got := Substitute(e, []*plan.Expr{sum(ref(0, 5), ref(1, 6))})
	at := func(depth int) *plan.Expr { return sum(ref(depth, 5), ref(depth+1, 6)) }
	innermost := got.Args[1].Query.Exprs()[0].Args[1].Query.Exprs()[0]
	if !Equal(got.Args[0], at(0)) || !Equal(innermost, sum(at(2), ref(0, 0))) {
		t.Errorf("got %s, and innermost %s", got, innermost)
	}
	if own, outer := Uses(got, 0), Uses(got, 1); !slices.Equal(own, []int{5, 5, 5}) || !slices.Equal(outer, []int{6, 6, 6}) {
		t.Errorf("it reads %v of its row and %v of the outer one", own, outer)
	}
}

func TestLoweringCorrelatesASubquery(t *testing.T) {
	e := scalar(ref(2, 0))
	if lowered := Lift(e, -1); e.Correlated || !lowered.Correlated {
		t.Errorf("correlated is %v before and %v after", e.Correlated, lowered.Correlated)
	}
}

func TestUnchangedPartsStayShared(t *testing.T) {
	e := sum(ref(1, 0), scalar(ref(0, 0)))
	if Shift(e, 3) != e {
		t.Error("an expression that reads none of its row was copied")
	}
}
