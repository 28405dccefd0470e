package expr

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// subquery is EXISTS, a scalar subquery or ARRAY(..), run through the Env.
type subquery struct {
	*plan.Expr
	env *Env
	// answer is kept when no row, here or further out, can change it.
	answer *batch.Vector
}

func (s *subquery) eval(b *batch.Batch) (*batch.Vector, error) {
	if s.env.Subquery == nil {
		return nil, sqlerr.Unsupported("a subquery in this place")
	}
	if !s.Correlated {
		return s.evalOnce()
	}
	out := batch.NewVector(s.Type, b.N)
	for i := range b.N {
		value, err := s.run(b.Row(i))
		if err != nil {
			return nil, err
		}
		out.Append(value)
	}
	return out, nil
}

func (s *subquery) evalOnce() (*batch.Vector, error) {
	if s.answer == nil || len(s.env.Outer) > 0 {
		value, err := s.run(nil)
		if err != nil {
			return nil, err
		}
		s.answer = batch.Repeat(s.Type, value, 1)
	}
	return s.answer, nil
}

func (s *subquery) run(outer []types.Value) (types.Value, error) {
	batches, err := s.env.Subquery(s.Query, outer)
	if err != nil {
		return types.Null, err
	}
	var items []types.Value
	for _, b := range batches {
		if s.Kind == plan.Exists && b.N > 0 {
			return types.BoolValue(true), nil
		}
		for i := range b.N {
			for range b.Count(i) {
				items = append(items, b.Columns[0].Value(i))
			}
			if s.Kind == plan.ScalarQuery && len(items) > 1 {
				return types.Null, sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
			}
		}
	}
	switch {
	case s.Kind == plan.Exists:
		return types.BoolValue(false), nil
	case s.Kind == plan.ArrayQuery:
		return types.MakeArray(s.Type.Elem(), items), nil
	case len(items) == 0:
		return types.Null, nil
	default:
		return items[0], nil
	}
}
