package aggregate

import (
	"maps"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
)

// buckets lists groups by the time that closes them, in order of arrival, so
// that closing a window looks at no other's groups.
type buckets struct {
	byTime map[int64]*bucket
	times  operator.Queue
	// recent spares a lookup, since new groups are mostly in the latest window.
	recent *bucket
}

type bucket struct {
	time int64
	ids  []int32
}

// add lists the groups that the given rows made. A NULL time closes only at the end of time.
func (b *buckets) add(rows, ids []int32, times *batch.Vector) {
	for _, row := range rows {
		time := times.Ints[row]
		if times.IsNull(int(row)) {
			time = operator.EndOfTime
		}
		if b.recent == nil || b.recent.time != time {
			if b.recent = b.byTime[time]; b.recent == nil {
				b.recent = &bucket{time: time}
				b.put(b.recent)
			}
		}
		b.recent.ids = append(b.recent.ids, ids[row])
	}
}

func (b *buckets) put(listed *bucket) {
	if b.byTime == nil {
		b.byTime = map[int64]*bucket{}
	}
	b.byTime[listed.time] = listed
	b.times.Push(listed.time, 0)
}

// takeBefore removes and returns, in order, the buckets that a watermark has passed.
func (b *buckets) takeBefore(watermark int64) []*bucket {
	var due []*bucket
	for b.times.Due(watermark) {
		time, _ := b.times.Pop()
		due = append(due, b.byTime[time])
		delete(b.byTime, time)
		b.recent = nil
	}
	return due
}

// all returns every group, in the order in which they will close.
func (b *buckets) all() []int32 {
	var ids []int32
	for _, time := range slices.Sorted(maps.Keys(b.byTime)) {
		ids = append(ids, b.byTime[time].ids...)
	}
	return ids
}

func idsOf(list []*bucket) []int32 {
	var ids []int32
	for _, b := range list {
		ids = append(ids, b.ids...)
	}
	return ids
}
