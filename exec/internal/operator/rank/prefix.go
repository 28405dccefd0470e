package rank

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// prefixed is a row, and a number that sorts as its first key does but may tie where that does not.
type prefixed struct {
	prefix uint64
	row    int32
}

// sorted returns the numbers of the rows in order; ties keep the order that they
// have. Most comparisons are of two prefixes, and so touch no column.
func sorted(rows *batch.Batch, order operator.Order) []int32 {
	entries := prefixes(rows.Columns[order[0].Column], order[0])
	slices.SortFunc(entries, func(a, b prefixed) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(order.Compare(rows.Columns, int(a.row), rows.Columns, int(b.row)), int(a.row-b.row))
	})
	numbers := make([]int32, len(entries))
	for i, e := range entries {
		numbers[i] = e.row
	}
	return numbers
}

func prefixes(v *batch.Vector, key plan.SortKey) []prefixed {
	entries, prefixOf := make([]prefixed, v.Len()), ascendingPrefix(v)
	for row := range entries {
		var prefix uint64
		switch {
		case !v.IsNull(row) && key.Descending:
			prefix = ^prefixOf(row)
		case !v.IsNull(row):
			prefix = prefixOf(row)
		case !key.NullsFirst:
			prefix = math.MaxUint64
		}
		entries[row] = prefixed{prefix, int32(row)}
	}
	return entries
}

func ascendingPrefix(v *batch.Vector) func(row int) uint64 {
	const sign = 1 << 63
	switch layout := v.Type.Layout(); {
	case layout == types.IntLayout:
		return func(row int) uint64 { return uint64(v.Ints[row]) ^ sign }
	case layout == types.FloatLayout:
		return func(row int) uint64 {
			switch f := v.Floats[row]; {
			case math.IsNaN(f):
				return math.MaxUint64
			case f < 0:
				return ^math.Float64bits(f)
			default:
				return math.Float64bits(f) | sign
			}
		}
	case layout == types.BytesLayout && v.Type.BytewiseEqual():
		return func(row int) uint64 {
			var start [8]byte
			copy(start[:], v.Bytes(row))
			return binary.BigEndian.Uint64(start[:])
		}
	default:
		return func(int) uint64 { return 0 }
	}
}
