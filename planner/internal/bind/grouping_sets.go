package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// maxGroupingArgs is how many bits the result of GROUPING has.
const maxGroupingArgs = 31

// groupingFunction is a call of GROUPING.
type groupingFunction struct {
	pos  int
	args []*plan.Expr
	// keys has each argument's place among the keys of GROUP BY.
	keys []int
}

func (b *binder) groupingFunction(s *scope, n *ast.Grouping) *plan.Expr {
	switch {
	case s.clause.call == aggregateCall:
		fail(n.Position(), sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case !s.clause.aggregates:
		fail(n.Position(), sqlerr.GroupingError, "grouping operations are not allowed in %s", cmp.Or(s.clause.name, "FROM"))
	case len(n.Args) > maxGroupingArgs:
		fail(n.Position(), sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	args := algebra.Map(b.exprs(s, n.Args), b.typed)
	i := slices.IndexFunc(s.calls.groupings, func(f *groupingFunction) bool { return slices.EqualFunc(f.args, args, algebra.Equal) })
	if i < 0 {
		i, s.calls.groupings = len(s.calls.groupings), append(s.calls.groupings, &groupingFunction{pos: n.Position(), args: args})
	}
	return groupingCall.column(i, types.Int4)
}

func (f *groupingFunction) findKeys(keys []*plan.Expr) {
	if f.keys = algebra.Map(f.args, func(arg *plan.Expr) int { return algebra.Find(keys, arg) }); slices.Contains(f.keys, -1) {
		fail(f.pos, sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
	}
}

// valueIn has a bit for each argument, which is 1 if the set leaves it out.
func (f *groupingFunction) valueIn(set []int) *plan.Expr {
	var bits int64
	for _, key := range f.keys {
		if bits <<= 1; !slices.Contains(set, key) {
			bits++
		}
	}
	return plan.NewConst(types.IntValue(bits), types.Int4)
}

func (sel *selection) addGroupingSet(set []int, distinct bool) {
	slices.Sort(set)
	set = slices.Compact(set)
	if !distinct || !slices.ContainsFunc(sel.groupingSets, func(other []int) bool { return slices.Equal(set, other) }) {
		sel.groupingSets = append(sel.groupingSets, set)
	}
}

func (sel *selection) commonKeys() (keys []*plan.Expr) {
	for i, key := range sel.keys {
		if algebra.Every(sel.groupingSets, func(set []int) bool { return slices.Contains(set, i) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// aggregateEachSet yields op's columns and then one for each call of GROUPING. It is a
// union of aggregates, one for each set, so each can have its own windows and state.
// The keys after the written ones are decided by the common keys, and join every set.
func (sel *selection) aggregateEachSet(op *plan.Aggregate, input *plan.Node, written int) *plan.Node {
	whole, sets := algebra.New(op, input), sel.groupingSets
	if sets == nil && sel.calls.groupings == nil {
		return whole
	} else if sets == nil {
		sets = [][]int{algebra.Range(0, written)}
	}
	names := append(algebra.Names(whole), slices.Repeat([]string{"grouping"}, len(sel.calls.groupings))...)
	branches := algebra.Map(sets, func(set []int) *plan.Node {
		set = slices.Concat(set, algebra.Range(written, len(op.Keys)))
		groups := algebra.New(&plan.Aggregate{Keys: algebra.Map(set, func(i int) int { return op.Keys[i] }), Calls: op.Calls}, input)
		exprs := algebra.Map(whole.Columns[:len(op.Keys)], func(c types.Column) *plan.Expr { return algebra.Null(c.Type) })
		for column, key := range set {
			exprs[key] = algebra.Column(groups, column)
		}
		bits := algebra.Map(sel.calls.groupings, func(f *groupingFunction) *plan.Expr { return f.valueIn(set) })
		return algebra.Named(groups, slices.Concat(exprs, algebra.Row(groups)[len(set):], bits), names)
	})
	if len(branches) == 1 {
		return branches[0]
	}
	return algebra.New(&plan.Union{}, branches...)
}
