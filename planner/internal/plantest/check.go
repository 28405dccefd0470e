package plantest

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/planner"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// checkPlan checks what the executor relies on in every plan.
func checkPlan(t *testing.T, q *plan.Query) {
	t.Helper()
	ids := map[int]bool{}
	plan.Walk(q.Root, func(n *plan.Node) {
		if n.ID <= 0 || ids[n.ID] {
			t.Errorf("%s has the ID %d", n.Op.Kind(), n.ID)
		}
		ids[n.ID] = true
		var input []types.Column
		for _, in := range n.Inputs {
			input = append(input, in.Columns...)
		}
		for _, e := range n.Exprs() {
			e.Walk(func(e *plan.Expr) {
				if e.Type == types.Unknown || e.Kind == plan.ColumnRef && input[e.Index].Type != e.Type {
					t.Errorf("%s reads %s as %s", n.Op.Kind(), e.Text(input), e.Type)
				}
			})
		}
	})
	if got := types.Of(q.Root.Columns[:len(q.Columns)]); !slices.Equal(got, types.Of(q.Columns)) {
		t.Errorf("the root yields %v, want %v", got, types.Of(q.Columns))
	}
	checkStorage(t, q)
}

func checkStorage(t *testing.T, q *plan.Query) {
	t.Helper()
	stored, err := json.Marshal(q)
	if err != nil {
		t.Fatal(err)
	}
	var loaded plan.Query
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(&loaded)
	if err != nil || !bytes.Equal(stored, again) || !slices.Equal(planner.Explain(q, nil), planner.Explain(&loaded, nil)) {
		t.Errorf("the plan changes when it is stored: %v\n%s\n%s", err, stored, again)
	}
}
