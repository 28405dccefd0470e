package dataflow

import (
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/operator/ageing"
	"github.com/freshet-sql/freshet/exec/internal/operator/dedup"
	"github.com/freshet-sql/freshet/exec/internal/operator/join"
	"github.com/freshet-sql/freshet/exec/internal/operator/lateral"
	"github.com/freshet-sql/freshet/exec/internal/operator/over"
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
	case *plan.Join:
		return join.New(c, op)
	case *plan.Expand:
		return lateral.NewExpand(c, op)
	case *plan.Apply:
		return lateral.NewApply(c, op), nil
	case *plan.Dedup:
		return dedup.NewFirst(c, op), nil
	case *plan.Latest:
		return dedup.NewLatest(c, op), nil
	case *plan.Ageing:
		return ageing.New(c, op)
	case *plan.Over:
		return over.New(c, op)
	default:
		return nil, sqlerr.Unsupported("the operator %s", op.Kind())
	}
}
