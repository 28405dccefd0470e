package ageing_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/exec/internal/dataflow"
	"github.com/freshet-sql/freshet/exec/internal/optest"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

const age = 6

func recent(column int, inclusive bool) *plan.Node {
	cutoff := plan.NewCall("-", types.TimestampTZ, plan.NewCall("now", types.TimestampTZ), plan.NewConst(types.Value{Span: types.Span{Micros: age}}, types.Interval))
	return optest.Node(&plan.Ageing{Time: column, Cutoff: cutoff, Inclusive: inclusive}, optest.Width, optest.Scan(0, false))
}

func TestAgeingAgreesWithRecomputing(t *testing.T) {
	optest.Check(t, 150, func(r *rand.Rand) optest.Case {
		column, inclusive := optest.Pick(r, optest.Time, optest.Value), r.IntN(2) == 0
		root := recent(column, inclusive)
		root.Props.Times = []int{column}
		return optest.Case{Root: root, Model: func(w optest.World) []optest.Row {
			return slices.DeleteFunc(slices.Clone(w.Relations[0]), func(row optest.Row) bool {
				return row[column] == optest.Null || row[column] < w.Now-age || row[column] == w.Now-age && !inclusive
			})
		}}
	})
}

func TestDeadlineIsWhenTheOldestRowAges(t *testing.T) {
	d := optest.NewDriver(t, recent(optest.Time, false))
	d.Now = 100
	d.Expect("+1(1,0,97)", []optest.Change{optest.Add(1, 0, 97), optest.Add(2, 0, 94)})
	if d.Restart(); d.Flow.Deadline() != 97+age {
		t.Fatalf("the deadline is %d, want %d", d.Flow.Deadline(), 97+age)
	}
	d.Now = 97 + age
	if d.Expect("-1(1,0,97)"); d.Flow.Deadline() != dataflow.EndOfTime {
		t.Fatalf("the deadline is %d with no rows", d.Flow.Deadline())
	}
	// A clock that has gone back does not make the row retractable again.
	d.Restart()
	d.Now = 100
	d.Expect("", []optest.Change{optest.Remove(1, 0, 97)})
}
