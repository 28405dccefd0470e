// Package lateral holds the operators that make rows from each row of their
// input: Expand from set-returning functions, and Apply from a subquery.
package lateral

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// passive is what an operator that keeps nothing and adds columns does at the end of a step.
type passive struct{}

func (passive) EndStep(in [][]int64, out []int64) error {
	copy(out, in[0])
	return nil
}

// beside returns the listed rows with more columns.
func beside(rows *batch.Batch, listed []int32, columns []*batch.Vector) *batch.Batch {
	out := rows.Take(listed)
	out.Columns = append(out.Columns, columns...)
	return out
}

// gatherer collects rows that each extend a row of an input batch.
type gatherer struct {
	input  *batch.Batch
	listed []int32
	added  *batch.Builder
	emit   func(*batch.Batch) error
}

// endRow counts a row whose own columns are already in added.
func (g *gatherer) endRow(inputRow int, count int64) error {
	g.added.EndRow(count * g.input.Count(inputRow))
	if g.listed = append(g.listed, int32(inputRow)); len(g.listed) < batch.Rows {
		return nil
	}
	return g.flush()
}

// pad adds an input row with NULLs.
func (g *gatherer) pad(inputRow int) error {
	for _, v := range g.added.Columns {
		v.AppendNull()
	}
	return g.endRow(inputRow, 1)
}

func (g *gatherer) flush() error {
	added := g.added.Finish()
	out := beside(g.input, g.listed, added.Columns).WithCounts(added.Counts)
	g.listed = g.listed[:0]
	return g.emit(out)
}

type apply struct {
	*operator.Context
	passive
	op *plan.Apply
}

// NewApply returns the operator that runs a subquery for each row of a one-off statement.
func NewApply(c *operator.Context, op *plan.Apply) operator.Operator {
	return &apply{Context: c, op: op}
}

func (a *apply) Push(_ int, rows *batch.Batch) error {
	out := gatherer{input: rows, added: batch.NewBuilder(types.Of(a.op.Query.Columns)), emit: a.Emit}
	for row := range rows.N {
		if err := a.run(&out, row); err != nil {
			return err
		}
	}
	return out.flush()
}

func (a *apply) run(out *gatherer, row int) error {
	if err := a.Interrupted(); err != nil {
		return err
	}
	result, err := a.Env.Subquery(a.op.Query, out.input.Row(row))
	if err != nil {
		return err
	}
	found := false
	for _, part := range result {
		for i := range part.N {
			found = true
			for column, v := range out.added.Columns {
				v.AppendRange(part.Columns[column], i, i+1)
			}
			if err := out.endRow(row, part.Count(i)); err != nil {
				return err
			}
		}
	}
	if found || a.op.Type != plan.Left {
		return nil
	}
	return out.pad(row)
}
