package algebra

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// Values returns fixed rows.
func Values(columns []types.Column, rows [][]*plan.Expr) *plan.Node {
	return &plan.Node{Op: &plan.Values{Rows: rows}, Columns: columns}
}

// Unit returns one row with no columns, which is what SELECT with no FROM reads.
func Unit() *plan.Node { return Values(nil, [][]*plan.Expr{{}}) }

// IsUnit reports whether n is one row with no columns.
func IsUnit(n *plan.Node) bool {
	values, ok := n.Op.(*plan.Values)
	return ok && len(values.Rows) == 1 && len(n.Columns) == 0
}

// Filter keeps the rows that pass every term.
func Filter(input *plan.Node, terms ...*plan.Expr) *plan.Node {
	if len(terms) == 0 || len(terms) == 1 && IsBool(terms[0], true) {
		return input
	}
	return New(&plan.Filter{Predicate: And(terms...)}, input)
}

// Join pairs the rows that pass every term.
func Join(t plan.JoinType, left, right *plan.Node, terms ...*plan.Expr) *plan.Node {
	return New(&plan.Join{Type: t, Residual: Residual(terms)}, left, right)
}

// Residual returns the terms as a join's condition, which is nil if there are none.
func Residual(terms []*plan.Expr) *plan.Expr {
	if len(terms) == 0 {
		return nil
	}
	return And(terms...)
}

// Distinct removes repeated rows.
func Distinct(input *plan.Node) *plan.Node {
	if len(input.Columns) == 0 {
		// An aggregate with no keys would yield a row even for an empty input.
		return New(&plan.TopN{Rank: "row_number", Limit: 1}, input)
	}
	return New(&plan.Aggregate{Keys: Range(0, len(input.Columns))}, input)
}

// Named computes columns. Those beyond the list of names are named for their expressions.
func Named(input *plan.Node, exprs []*plan.Expr, names []string) *plan.Node {
	return &plan.Node{Op: &plan.Project{Exprs: exprs}, Inputs: []*plan.Node{input}, Columns: projected(input.Columns, exprs, names)}
}

// Project computes columns, unless they are just the input's.
func Project(input *plan.Node, exprs []*plan.Expr) *plan.Node {
	if IsIdentity(exprs, len(input.Columns)) {
		return input
	}
	return Named(input, exprs, nil)
}

// IsIdentity reports whether exprs pass on a row of some width unchanged.
func IsIdentity(exprs []*plan.Expr, width int) bool {
	for i, e := range exprs {
		if e.Kind != plan.ColumnRef || e.Index != i {
			return false
		}
	}
	return len(exprs) == width
}

// Pick keeps the given columns.
func Pick(input *plan.Node, columns []int) *plan.Node {
	return Project(input, Map(columns, func(c int) *plan.Expr { return Column(input, c) }))
}

// Prefix keeps the first columns.
func Prefix(input *plan.Node, width int) *plan.Node { return Pick(input, Range(0, width)) }

// WithMark adds a column that is NULL only where an outer join found no match.
func WithMark(input *plan.Node) *plan.Node {
	return Named(input, append(Row(input), Bool(true)), append(Names(input), "match"))
}

// Column returns a reference to one of n's columns.
func Column(n *plan.Node, i int) *plan.Expr { return plan.NewColumn(i, n.Columns[i].Type) }

// Row returns a reference to each of n's columns.
func Row(n *plan.Node) []*plan.Expr {
	row := make([]*plan.Expr, len(n.Columns))
	for i := range row {
		row[i] = Column(n, i)
	}
	return row
}

// Projection gathers the expressions that an operator needs as columns.
type Projection struct {
	input *plan.Node
	// Exprs are the columns so far.
	Exprs []*plan.Expr
}

// NewProjection starts with no columns.
func NewProjection(input *plan.Node) *Projection { return &Projection{input: input} }

// Extend starts with the input's columns.
func Extend(input *plan.Node) *Projection { return &Projection{input: input, Exprs: Row(input)} }

// Add returns the column that holds e, adding one if none does yet.
func (p *Projection) Add(e *plan.Expr) int {
	if i := Find(p.Exprs, e); i >= 0 {
		return i
	}
	return p.Append(e)
}

// Append adds a column for e and returns it.
func (p *Projection) Append(e *plan.Expr) int {
	p.Exprs = append(p.Exprs, e)
	return len(p.Exprs) - 1
}

// Node computes the columns.
func (p *Projection) Node() *plan.Node { return Project(p.input, slices.Clone(p.Exprs)) }
