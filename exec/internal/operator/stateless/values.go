package stateless

import (
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/expr"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/planner/plan"
)

type values struct {
	*operator.Context
	rows [][]*plan.Expr
}

// NewValues returns the operator that yields fixed rows at the end of the first step.
func NewValues(c *operator.Context, op *plan.Values) operator.Operator { return values{c, op.Rows} }

func (values) Push(int, *batch.Batch) error { return nil }

func (v values) EndStep(_ [][]int64, out []int64) error {
	if !v.FirstStep {
		return nil
	}
	for column := range out {
		out[column] = operator.EndOfTime
	}
	for part := range slices.Chunk(v.rows, batch.Rows) {
		builder := batch.NewBuilder(v.Types())
		for _, row := range part {
			for column, e := range row {
				if err := v.appendValue(builder.Columns[column], e); err != nil {
					return err
				}
			}
			builder.EndRow(1)
		}
		if err := v.Emit(batch.New(len(part), builder.Columns...)); err != nil {
			return err
		}
	}
	return nil
}

func (v values) appendValue(dst *batch.Vector, e *plan.Expr) error {
	if e.Kind == plan.Const {
		dst.Append(*e.Value)
		return nil
	}
	value, err := expr.Constant(e, v.Env)
	dst.Append(value)
	return err
}
