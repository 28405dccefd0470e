package dataflow

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
)

// Contents visits the tables of every operator's state. It counts as a full
// Save, so it is for a flow that was restored only to be read.
func (f *Flow) Contents(visit func(operatorID int, table string, rows *batch.Batch)) error {
	if f.finishLoading(); f.failure != nil {
		return f.failure
	}
	for _, n := range f.graph.nodes {
		if stateful, ok := n.op.(operator.Stateful); ok {
			stateful.Save(true, func(table string, rows *batch.Batch) { visit(n.Node.ID, table, rows) })
		}
	}
	return nil
}
