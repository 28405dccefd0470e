package operator

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/expr"
	"github.com/freshet-sql/freshet/planner/plan"
)

// Evaluator computes expressions, and rejects the rows on which they fail.
type Evaluator struct {
	context  *Context
	exprs    []*plan.Expr
	programs []*expr.Program
}

// Compile returns an Evaluator of the expressions.
func (c *Context) Compile(exprs ...*plan.Expr) (*Evaluator, error) {
	e := &Evaluator{context: c, exprs: exprs, programs: make([]*expr.Program, len(exprs))}
	for i, tree := range exprs {
		var err error
		if e.programs[i], err = expr.Compile(tree, c.Env); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// Eval returns the rows that did not fail, and a vector over them for each expression.
func (e *Evaluator) Eval(rows *batch.Batch) (*batch.Batch, []*batch.Vector, error) {
	results := make([]*batch.Vector, len(e.programs))
	kept, err := e.context.Sift(rows, func(part *batch.Batch) (err error) {
		for i, p := range e.programs {
			if results[i], err = p.Eval(part); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && kept.N == 0 {
		for i, tree := range e.exprs {
			results[i] = batch.NewVector(tree.Type, 0)
		}
	}
	return kept, results, err
}

// TrueRows appends to rows the numbers of those in which a boolean vector is true.
func TrueRows(rows []int32, v *batch.Vector) []int32 {
	for i, b := range v.Bools {
		if b && !v.IsNull(i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}
