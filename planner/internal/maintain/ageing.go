package maintain

import (
	"math"
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// filter gives each term of the form "time > now() - interval" an operator that retracts rows as they age.
func (s *strategy) filter(input *plan.Node, op *plan.Filter) (*plan.Node, error) {
	ageing, rest := algebra.Split(algebra.Conjuncts(op.Predicate), func(term *plan.Expr) bool {
		_, ok := s.asAgeing(term)
		return ok
	})
	n := algebra.Filter(input, rest...)
	if n != input {
		if err := s.checkClock(n); err != nil {
			return nil, err
		}
	}
	for _, term := range ageing {
		c, _ := s.asAgeing(term)
		extended := algebra.Extend(n)
		op := &plan.Ageing{Time: extended.Add(c.Left), Cutoff: c.Right, Inclusive: c.Symbol == ">="}
		n = algebra.Prefix(algebra.New(op, extended.Node()), len(input.Columns))
	}
	return n, nil
}

// asAgeing recognises a term that says a row's time is after a cutoff that rises with the clock.
func (s *strategy) asAgeing(term *plan.Expr) (algebra.Comparison, bool) {
	c, ok := algebra.AsComparison(solveForTime(term), func(e *plan.Expr) bool { return !algebra.ReadsClock(e) })
	return c, ok && (c.Symbol == ">" || c.Symbol == ">=") && isInstant(c.Left.Type) && risesWithClock(c.Right)
}

// solveForTime turns "now() - time < age" into "now() - age < time", and returns any other term as it is.
func solveForTime(term *plan.Expr) *plan.Expr {
	c, ok := algebra.AsComparison(term, algebra.ReadsClock)
	if !ok || c.Left.Kind != plan.Call || c.Left.Func != "-" || !algebra.IsTimestamp(c.Left.Args[0].Type) ||
		c.Right.Kind != plan.Const || c.Right.Value.Null || c.Right.Type.Base() != types.Interval {
		return term
	}
	// Intervals compare with months of 30 days and days of 24 hours, whatever the calendar does.
	age := c.Right.Value.Span
	days := int64(age.Months)*30 + int64(age.Days)
	exact, err := types.Span{Micros: days * types.MicrosPerDay}.Add(types.Span{Micros: age.Micros})
	if err != nil || max(days, -days) > math.MaxInt64/types.MicrosPerDay {
		return term
	}
	clock, time := c.Left.Args[0], c.Left.Args[1]
	cutoff := plan.NewCall("-", clock.Type.Base(), clock, plan.NewConst(types.Value{Span: exact}, types.Interval))
	return algebra.Compare(c.Symbol, cutoff, time)
}

// unagedFilter warns of a filter that reads the clock but is not revisited as the clock moves.
func unagedFilter(root *plan.Node) []sqlerr.Notice {
	for _, n := range plan.Nodes(root) {
		if op, ok := n.Op.(*plan.Filter); ok && algebra.ReadsClock(op.Predicate) {
			return []sqlerr.Notice{warning(sqlerr.New(sqlerr.Warning, "a condition on the current time is tested only once, as each row arrives").
				WithHint("For rows to leave the result as they age, write time > now() - INTERVAL '..' as a term of its own."))}
		}
	}
	return nil
}

func isInstant(t types.Type) bool { return algebra.IsTimestamp(t) || t == types.Date }

// risesWithClock reports whether e follows now(). Months and local time can make
// it stand still or step back a little, which only delays a retraction.
func risesWithClock(e *plan.Expr) bool {
	if !isInstant(e.Type) {
		return false
	}
	if len(e.Args) == 0 {
		return algebra.ReadsClock(e)
	}
	varies := func(arg *plan.Expr) bool { return arg.Kind != plan.Const }
	i := slices.IndexFunc(e.Args, varies)
	if i < 0 || slices.ContainsFunc(e.Args[i+1:], varies) {
		return false
	}
	match, _ := algebra.Signature(e)
	return (e.Kind == plan.Cast || match.Signature != nil && (match.Monotonic.Has(i) || e.Func == "timezone")) && risesWithClock(e.Args[i])
}

// checkClock refuses now() where a row could be retracted at another time than it was added.
func (s *strategy) checkClock(n *plan.Node) error {
	if !slices.ContainsFunc(n.Exprs(), algebra.ReadsClock) {
		return nil
	}
	if _, isAgeing := n.Op.(*plan.Ageing); isAgeing || algebra.Every(n.Inputs, s.appendOnly) {
		return nil
	}
	cause := s.facts.Of(n.Inputs[0]).Retracts
	if cause == nil {
		cause = s.facts.Of(n.Inputs[1]).Retracts
	}
	return unsupported("now() over rows that can change").WithDetail("%s", s.whyChanging(cause)).
		WithHint("Call now() on the rows of a stream, or keep recent rows with WHERE time > now() - INTERVAL '..'.")
}
