package dataflow

import (
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/operator/rank"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// newRelational returns the operator for a node that joins, ranks or deduplicates rows.
func newRelational(c *operator.Context) (operator.Operator, error) {
	switch op := c.Node.Op.(type) {
	case *plan.Sort:
		return rank.NewSort(c, op)
	case *plan.TopN:
		return rank.NewTopN(c, op)
	default:
		return nil, sqlerr.Unsupported("the operator %s", op.Kind())
	}
}
