package stateless

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
)

type union struct{ *operator.Context }

// NewUnion returns the operator that passes on the rows of all its inputs. Its
// watermarks are the least of theirs.
func NewUnion(c *operator.Context) operator.Operator { return union{c} }

func (u union) Push(_ int, rows *batch.Batch) error {
	columns := make([]*batch.Vector, len(rows.Columns))
	for i, v := range rows.Columns {
		columns[i] = v.As(u.Node.Columns[i].Type)
	}
	return u.Emit(rows.WithColumns(columns))
}

func (union) EndStep(in [][]int64, out []int64) error {
	for column := range out {
		out[column] = operator.EndOfTime
		for _, watermarks := range in {
			out[column] = min(out[column], watermarks[column])
		}
	}
	return nil
}
