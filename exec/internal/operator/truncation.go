package operator

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/planner/plan"
)

// LastTruncation returns the last of a connector's rows that deletes every key, or -1.
// Such a row is a delete with NULL in a key that cannot hold it. Only a Latest gets any.
func (c *Context) LastTruncation(rows *batch.Batch) int {
	latest, ok := c.Node.Op.(*plan.Latest)
	if !ok || rows.Counts == nil || !c.Node.Inputs[0].Columns[latest.Keys[0]].NotNull {
		return -1
	}
	row := rows.N - 1
	for key := rows.Columns[latest.Keys[0]]; row >= 0 && (rows.Counts[row] > 0 || !key.IsNull(row)); {
		row--
	}
	return row
}
