package cdc

import (
	"testing"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

func TestRollBackTo(t *testing.T) {
	for _, keep := range []int{0, 1, batch.Rows, batch.Rows + 1} {
		c := NewChanges([]types.Column{{Name: "n", Type: types.Int8}})
		c.Truncate()
		for i := range batch.Rows + 5 {
			c.AppendValues(-1, types.IntValue(int64(i)))
			if c.Len() == batch.Rows {
				c.cut()
			}
		}
		c.RollBackTo(keep)
		c.AppendValues(1, types.IntValue(-1))
		change := c.Take(nil)
		if rows := batch.Concat(change.Rows); !change.Truncate || rows.N != keep+1 || rows.Columns[0].Ints[keep] != -1 || keep > 0 && rows.Count(keep-1) != -1 {
			t.Errorf("keeping %d rows left %d", keep, rows.N-1)
		}
	}
}
