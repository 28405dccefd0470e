package join

import (
	"slices"

	"github.com/freshet-sql/freshet/exec/internal/operator"
)

// passWatermarks sets the watermarks of the result. A kept row can be emitted
// until it expires, so a side's watermarks lag behind by as much as its horizon does.
func (j *join) passWatermarks(in [][]int64, out []int64) {
	for _, s := range j.sides {
		own := out[:min(len(s.types), len(out))]
		out = out[len(own):]
		for column := range own {
			if watermark, known := j.watermarkOf(s, column, in); known {
				own[column] = watermark
			}
		}
	}
}

func (j *join) watermarkOf(s *side, column int, in [][]int64) (watermark int64, known bool) {
	own, other := in[s.input], in[s.other.input]
	key := slices.Index(s.keyColumns, column)
	switch {
	case j.op.Lookup:
		return own[column], s.input == left
	case key >= 0 && column != s.time && other[s.other.keyColumns[key]] != operator.NoWatermark:
		return min(own[column], other[s.other.keyColumns[key]]), true
	case s.time < 0:
		return 0, false
	}
	bounded := min(own[s.time], operator.Shift(other[s.other.time], -s.high))
	switch {
	case column == s.time || bounded == operator.EndOfTime:
		return bounded, true
	case bounded == operator.NoWatermark || own[s.time] == operator.EndOfTime:
		return 0, false
	default:
		return operator.Shift(own[column], bounded-own[s.time]), true
	}
}
