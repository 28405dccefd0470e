package maintain

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/planner/plan"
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
	c, ok := algebra.AsComparison(term, func(e *plan.Expr) bool { return !algebra.ReadsClock(e) })
	return c, ok && (c.Symbol == ">" || c.Symbol == ">=") && isInstant(c.Left.Type) && risesWithClock(c.Right)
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
