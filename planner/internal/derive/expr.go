package derive

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/funcs"
	"github.com/freshet-sql/freshet/sql/types"
)

// soleArgument returns the one argument of e that is not a constant. No other may be NULL.
func soleArgument(e *plan.Expr) (int, bool) {
	varies := func(arg *plan.Expr) bool { return arg.Kind != plan.Const }
	i := slices.IndexFunc(e.Args, varies)
	return i, i >= 0 && !slices.ContainsFunc(e.Args[i+1:], varies) && !slices.ContainsFunc(e.Args, algebra.IsNullConst)
}

// shiftsZone reports whether a cast only moves a time by the same amount, always.
func (d *Deriver) shiftsZone(from, to types.Type) bool {
	return (algebra.IsTimestamp(from) || from == types.Date) && algebra.IsTimestamp(to) && to.Mod == 0 && algebra.IsFixedZone(d.Settings)
}

// injective returns the column of which e is a one-to-one function.
func (d *Deriver) injective(e *plan.Expr) (column int, ok bool) {
	for e.Kind != plan.ColumnRef {
		i, ok := soleArgument(e)
		if !ok || !d.keepsDistinct(e, i) {
			return 0, false
		}
		e = e.Args[i]
	}
	return e.Index, true
}

func (d *Deriver) keepsDistinct(e *plan.Expr, arg int) bool {
	switch e.Kind {
	case plan.Not:
		return true
	case plan.Cast:
		return funcs.InjectiveCast(e.Args[0].Type, e.Type) || d.shiftsZone(e.Args[0].Type, e.Type)
	}
	if e.Kind == plan.Call && (e.Func == "+" || e.Func == "-") && algebra.IsTimestamp(e.Type) {
		return d.rises(e, arg)
	}
	match, ok := algebra.Signature(e)
	return ok && match.Injective.Has(arg)
}

// rises reports whether e never decreases as one argument grows, the others being constants.
func (d *Deriver) rises(e *plan.Expr, arg int) bool {
	if e.Kind == plan.Cast {
		from, to := e.Args[0].Type, e.Type
		return from.Base() == to.Base() || d.shiftsZone(from, to)
	}
	match, ok := algebra.Signature(e)
	return ok && match.Monotonic.Has(arg) && algebra.Every(e.Args, func(other *plan.Expr) bool {
		if other.Kind != plan.Const || other.Type.ID != types.IntervalID {
			return true
		}
		// Adding a day keeps the local time, which repeats when the clocks go back.
		span := other.Value.Span
		return span.Months == 0 && (span.Days == 0 || e.Func == "date_bin" || e.Type.Base() != types.TimestampTZ || algebra.IsFixedZone(d.Settings))
	})
}

// rising returns the column of which the timestamp e is a rising function.
func (d *Deriver) rising(e *plan.Expr) (column int, ok bool) {
	if !algebra.IsTimestamp(e.Type) {
		return 0, false
	}
	for e.Kind != plan.ColumnRef {
		i, ok := soleArgument(e)
		if !ok || !d.rises(e, i) {
			return 0, false
		}
		e = e.Args[i]
	}
	return e.Index, true
}

// deterministic reports whether rows that agree in e's columns agree in e.
func deterministic(e *plan.Expr) bool {
	return algebra.IsPure(e) && !algebra.HasSubquery(e) && algebra.RespectsEquality(e)
}

// pin is a term's consequence that the columns in from determine the column to.
type pin struct {
	from []int
	to   int
}

// pins returns what the rows that pass the terms have in common.
func (d *Deriver) pins(terms []*plan.Expr) []pin {
	var pins []pin
	for _, term := range terms {
		equality, ok := algebra.AsEquality(term)
		if term.Kind == plan.IsNull {
			equality, ok = algebra.Equality{Left: term.Args[0], Right: algebra.Null(term.Args[0].Type)}, true
		}
		if !ok || !deterministic(term) {
			continue
		}
		for _, q := range []algebra.Equality{equality, equality.Swapped()} {
			if column, ok := d.injective(q.Left); ok {
				pins = append(pins, pin{algebra.ColumnsOf(q.Right), column})
			}
		}
	}
	return pins
}

func (d *Deriver) project(f *Facts, exprs []*plan.Expr) {
	input := *f
	f.columns, f.Times = make([]attribute, len(exprs)), nil
	for i, e := range exprs {
		f.columns[i] = d.compute(&f.dependencies, &input.dependencies, e)
		if e.Kind == plan.ColumnRef {
			f.Times = append(f.Times, input.timeAt(e.Index, i)...)
		} else if column, ok := d.rising(e); ok {
			if t, ok := input.Time(column); ok {
				f.Times = append(f.Times, Time{Column: i, Window: t.Window})
			}
		}
	}
}

// compute returns the attribute that holds e, an expression over input.
func (d *Deriver) compute(out, input *dependencies, e *plan.Expr) attribute {
	if e.Kind == plan.ColumnRef {
		return input.columns[e.Index]
	}
	value := out.newAttribute()
	if deterministic(e) {
		out.add(input.of(algebra.ColumnsOf(e)), value)
	} else {
		out.add([]attribute{out.row}, value)
	}
	if column, ok := d.injective(e); ok {
		out.add([]attribute{value}, input.columns[column])
	}
	if e.Kind == plan.Coalesce && len(e.Args) == 2 && algebra.Every(e.Args, func(arg *plan.Expr) bool { return arg.Kind == plan.ColumnRef }) {
		a, b := input.columns[e.Args[0].Index], input.columns[e.Args[1].Index]
		for _, m := range input.merged {
			if m.left == a && m.right == b || m.left == b && m.right == a {
				out.add([]attribute{value}, m.value)
			}
		}
	}
	return value
}
