package rowset

import "github.com/freshet-sql/freshet/exec/batch"

// effects collects what Apply changes. Input rows that take effect just as they
// came, as new rows do, are copied a run at a time.
type effects struct {
	// to is nil if nobody wants to know.
	to    *batch.Builder
	input *batch.Batch
	// The input's rows from start up to end are yet to be copied.
	start, end int
}

// own notes that row i of the input took effect with a count.
func (e *effects) own(i int, count int64) {
	if count != e.input.Count(i) {
		e.other(e.input.Columns, i, count)
		return
	}
	if i != e.end {
		e.flush()
		e.start = i
	}
	e.end = i + 1
}

func (e *effects) other(columns []*batch.Vector, i int, count int64) {
	if e.flush(); e.to != nil && count != 0 {
		e.to.AppendRow(&batch.Batch{Columns: columns}, i, count)
	}
}

func (e *effects) flush() {
	if e.to != nil && e.start < e.end {
		e.to.AppendRange(e.input, e.start, e.end)
	}
	e.start = e.end
}
