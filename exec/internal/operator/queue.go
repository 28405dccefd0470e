package operator

// Queue is a min-heap of ids by time, for freeing state in order. The zero
// value is empty.
type Queue struct{ entries []queued }

type queued struct {
	time int64
	id   int32
}

// Len returns the number of entries.
func (q *Queue) Len() int { return len(q.entries) }

// Size returns the bytes that the queue takes in memory.
func (q *Queue) Size() int { return 16 * len(q.entries) }

// First returns the entry with the least time. The queue must not be empty.
func (q *Queue) First() (time int64, id int32) { return q.entries[0].time, q.entries[0].id }

// Due reports whether a watermark has passed the first entry. EndOfTime passes all.
func (q *Queue) Due(watermark int64) bool {
	return len(q.entries) > 0 && (q.entries[0].time < watermark || watermark == EndOfTime)
}

// Push adds an entry.
func (q *Queue) Push(time int64, id int32) {
	at := len(q.entries)
	q.entries = append(q.entries, queued{})
	for ; at > 0 && q.entries[(at-1)/2].time > time; at = (at - 1) / 2 {
		q.entries[at] = q.entries[(at-1)/2]
	}
	q.entries[at] = queued{time, id}
}

// Pop removes and returns the first entry.
func (q *Queue) Pop() (time int64, id int32) {
	time, id = q.First()
	n := len(q.entries) - 1
	last, at := q.entries[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && q.entries[child+1].time < q.entries[child].time {
			child++
		}
		if q.entries[child].time >= last.time {
			break
		}
		q.entries[at], at = q.entries[child], child
	}
	q.entries[at] = last
	q.entries = q.entries[:n]
	return time, id
}
