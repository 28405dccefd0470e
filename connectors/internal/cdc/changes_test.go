package cdc

import (
	"testing"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

func TestChanges(t *testing.T) {
	c := NewChanges([]types.Column{{Name: "s", Type: types.Text}})
	add := func(rows, size int) {
		for range rows {
			c.Columns[0].AppendBytes(make([]byte, size))
			c.EndRow(1)
		}
	}
	if add(1, CommitBytes); !c.Full() {
		t.Error("a huge row does not fill a commit")
	}
	if c.Truncate(); c.Empty() || c.Full() {
		t.Error("a truncation alone is not a small change")
	}
	add(batch.Rows+1, 1)
	c.AppendUnchanged(0)
	c.EndRow(1)
	change := c.Take(nil)
	if !change.Truncate || len(change.Rows) != 2 || change.Rows[1].N != 2 || change.Unchanged[0] != nil || !change.Unchanged[1][0].Has(1) || !c.Empty() {
		t.Errorf("got %+v", change)
	}
	if add(1, 1); c.Take(nil).Unchanged != nil {
		t.Error("whole rows are marked as partial")
	}
}
