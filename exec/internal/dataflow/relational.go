package dataflow

import (
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// newRelational returns the operator for a node that joins, ranks or deduplicates rows.
func newRelational(c *operator.Context) (operator.Operator, error) {
	return nil, sqlerr.Unsupported("the operator %s", c.Node.Op.Kind())
}
