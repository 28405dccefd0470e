package batch

import (
	"iter"
	"slices"
)

// Copies yields b with each row repeated as often as its count says, in pieces
// whose counts are all +1 or -1. A piece with no retraction has no Counts.
func (b *Batch) Copies() iter.Seq[*Batch] {
	return func(yield func(*Batch) bool) {
		if !slices.ContainsFunc(b.Counts, func(count int64) bool { return count != 1 && count != -1 }) {
			if b.N > 0 {
				yield(b.withSigns())
			}
			return
		}
		rows := make([]int32, 0, Rows)
		for i, count := range b.Counts {
			for range max(count, -count) {
				if len(rows) == Rows {
					if !yield(b.Take(rows).withSigns()) {
						return
					}
					rows = rows[:0]
				}
				rows = append(rows, int32(i))
			}
		}
		yield(b.Take(rows).withSigns())
	}
}

func (b *Batch) withSigns() *Batch {
	if !slices.ContainsFunc(b.Counts, func(count int64) bool { return count < 0 }) {
		return b.WithCounts(nil)
	}
	signs := make([]int64, b.N)
	for i, count := range b.Counts {
		signs[i] = count / max(count, -count)
	}
	return b.WithCounts(signs)
}
