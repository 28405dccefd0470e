package join

// passWatermarks sets the watermarks of the result. A kept row can be emitted
// until it expires, so a side's time lags as far behind as its horizon does.
func (j *join) passWatermarks(in [][]int64, out []int64) {
	if j.op.Lookup {
		copy(out, in[left])
		return
	}
	for _, s := range j.sides {
		if column := s.input*len(j.sides[left].types) + s.time; s.time >= 0 && column < len(out) {
			out[column] = min(in[s.input][s.time], s.horizon(in))
		}
	}
}
