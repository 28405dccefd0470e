package connectortest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

// Row is a row of the sinks that TestSink makes: (id bigint, name text), keyed by id in upsert mode.
type Row struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// Change is an "insert", "upsert", "delete" or "truncate", as a sink that passes changes on delivers it.
type Change struct {
	Op  string `json:"op"`
	Row Row    `json:"row"`
}

// Apply returns the rows that changes leave. A change that comes twice does no harm.
func Apply(changes []Change) (rows []Row) {
	byID := map[int64]Row{}
	for _, change := range changes {
		switch change.Op {
		case "truncate":
			clear(byID)
		case "delete":
			delete(byID, change.Row.ID)
		default:
			byID[change.Row.ID] = change.Row
		}
	}
	for _, row := range byID {
		rows = append(rows, row)
	}
	return sorted(rows)
}

func sorted(rows []Row) []Row {
	return slices.SortedFunc(slices.Values(rows), func(a, b Row) int { return cmp.Compare(a.ID, b.ID) })
}

// changes returns one for each id from first up to end, with text that needs quoting in most formats.
func changes(op string, first, end int64, version uint64) (list []Change) {
	for id := first; id < end; id++ {
		list = append(list, Change{op, Row{id, fmt.Sprintf("v%d: 'é', \"%d\"\n\\", version, id)}})
	}
	return list
}

func toBatch(list []Change) *batch.Batch {
	rows := batch.NewBuilder([]types.Type{types.Int8, types.Text})
	for _, change := range list {
		count := int64(1)
		if change.Op == "delete" {
			count = -1
		}
		rows.AppendValues(count, types.IntValue(change.Row.ID), types.TextValue(change.Row.Name))
	}
	return rows.Finish()
}
