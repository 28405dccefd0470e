package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/sql/types"
)

// selfJoin reads one scan twice, and another in a subquery.
func selfJoin() *Query {
	columns := []types.Column{{Name: "n", Type: types.Int8}}
	shared := &Node{ID: 1, Op: &Scan{Relation: 7, Columns: []int{0}}, Columns: columns, Props: Props{Keys: [][]int{{}}}}
	exists := &Expr{Kind: Exists, Type: types.Bool, Query: &Node{ID: 2, Op: &Scan{Relation: 8}}}
	return &Query{Root: &Node{ID: 3, Op: &Join{Type: Semi, Residual: exists}, Inputs: []*Node{shared, shared}, Columns: columns}}
}

func TestStoredPlanKeepsSharedInputs(t *testing.T) {
	stored, err := json.Marshal(selfJoin())
	if err != nil {
		t.Fatal(err)
	}
	var q Query
	if err := json.Unmarshal(stored, &q); err != nil {
		t.Fatal(err)
	}
	if inputs := q.Root.Inputs; inputs[0] != inputs[1] || len(inputs[0].Props.Keys) != 1 {
		t.Errorf("the inputs came back as %+v and %+v", inputs[0], inputs[1])
	}
	var ids []int
	Walk(q.Root, func(n *Node) { ids = append(ids, n.ID) })
	if !slices.Equal(ids, []int{1, 2, 3}) || len(q.Scans()) != 2 || len(Nodes(q.Root)) != 2 {
		t.Errorf("walked %v, with %d scans and %d nodes", ids, len(q.Scans()), len(Nodes(q.Root)))
	}
}

func TestDamagedPlanIsRefused(t *testing.T) {
	for stored, want := range map[string]string{
		`[]`:                                      "no operators",
		`[{"kind":"Teleport","op":{}}]`:           `unknown operator "Teleport"`,
		`[{"kind":"Scan","op":{"columns":"x"}}]`:  "operator 0",
		`[{"kind":"Union","op":{},"inputs":[0]}]`: "does not come before",
	} {
		if err := json.Unmarshal([]byte(stored), new(Node)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stored, err, want)
		}
	}
}
