package dataflow

import (
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/operator/aggregate"
	"github.com/freshet-sql/freshet/exec/internal/operator/session"
	"github.com/freshet-sql/freshet/exec/internal/operator/stateless"
	"github.com/freshet-sql/freshet/exec/internal/operator/window"
	"github.com/freshet-sql/freshet/planner/plan"
)

// newOperator returns the operator for a node that is not a scan.
func newOperator(c *operator.Context) (operator.Operator, error) {
	switch op := c.Node.Op.(type) {
	case *plan.Values:
		return stateless.NewValues(c, op), nil
	case *plan.Filter:
		return stateless.NewFilter(c, op)
	case *plan.Project:
		return stateless.NewProject(c, op)
	case *plan.Union:
		return stateless.NewUnion(c), nil
	case *plan.Window:
		return window.New(c, op)
	case *plan.Session:
		return session.New(c, op)
	case *plan.Aggregate:
		return aggregate.New(c, op)
	default:
		return newRelational(c)
	}
}
