package derive

import (
	"cmp"
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

func (d *Deriver) union(n *plan.Node) *Facts {
	inputs := algebra.Map(n.Inputs, d.Of)
	f := &Facts{dependencies: fresh(len(n.Columns)), Lookup: true, Fixed: true}
	for _, input := range inputs {
		f.Retracts, f.Stream = cmp.Or(f.Retracts, input.Retracts), cmp.Or(f.Stream, input.Stream)
		f.Lookup, f.Fixed = f.Lookup && input.Lookup, f.Fixed && input.Fixed
	}
	for column := range n.Columns {
		everywhere, window := true, true
		for _, input := range inputs {
			t, ok := input.Time(column)
			everywhere, window = everywhere && ok, window && t.Window
		}
		if everywhere {
			f.Times = append(f.Times, Time{Column: column, Window: window})
		}
		if key, ok := taggedKey(n, inputs, column); ok {
			f.declareKey(key)
		}
	}
	return f
}

// taggedKey returns a key of a union in which one column holds a different
// constant for each input: that column, and a key of each input.
func taggedKey(n *plan.Node, inputs []*Facts, tag int) (key []int, ok bool) {
	seen := map[string]bool{}
	for _, input := range n.Inputs {
		project, ok := input.Op.(*plan.Project)
		if !ok || project.Exprs[tag].Kind != plan.Const || project.Exprs[tag].Value.Null {
			return nil, false
		}
		seen[string(types.AppendKey(nil, n.Columns[tag].Type, *project.Exprs[tag].Value))] = true
	}
	key = []int{tag}
	for _, input := range inputs {
		keys := input.Keys()
		if keys == nil {
			return nil, false
		}
		key = append(key, keys[0]...)
	}
	slices.Sort(key)
	return slices.Compact(key), len(seen) == len(inputs)
}
