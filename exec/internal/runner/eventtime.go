package runner

import (
	"maps"
	"slices"
	"sync"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/dataflow"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/types"
)

// eventTime derives a stream's watermark from its rows: the least, over the
// active partitions, of the greatest time seen, less the delay.
type eventTime struct {
	spec catalog.Watermark
	// column is the event time's place in the batches read.
	column int
	// greatest is the latest time seen in each partition.
	greatest map[string]int64

	mu sync.Mutex
	// seen holds the partitions with rows in the batch being run.
	seen map[string]bool

	// heard is the clock at which each partition last had rows or a backlog.
	heard map[string]int64
	// quietSince and quietFrom are the clock and the watermark when it last moved by other means.
	quietSince, quietFrom int64
}

func newEventTime(spec catalog.Watermark, column int, clock int64) *eventTime {
	return &eventTime{
		spec: spec, column: column, greatest: map[string]int64{}, seen: map[string]bool{},
		heard: map[string]int64{}, quietSince: clock, quietFrom: dataflow.NoWatermark,
	}
}

// observe notes a batch's times. Decoding goroutines call it in any order.
func (t *eventTime) observe(b *batch.Batch, clock int64) {
	times, limit := b.Columns[t.column], clock+t.spec.MaxFuture.Microseconds()
	greatest := int64(dataflow.NoWatermark)
	for i, time := range times.Ints {
		if time > greatest && time <= limit && !times.IsNull(i) && b.Count(i) > 0 {
			greatest = time
		}
	}
	var partition string
	if b.Origin != nil {
		partition = b.Origin.Partition
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen[partition] = true
	if held, known := t.greatest[partition]; greatest != dataflow.NoWatermark && (!known || greatest > held) {
		t.greatest[partition] = greatest
	}
}

// active returns the partitions that hold the watermark back at clock.
func (t *eventTime) active(backlogs map[string]int64, clock int64) []string {
	var active []string
	for _, partition := range slices.Sorted(maps.Keys(backlogs)) {
		if _, known := t.heard[partition]; !known || backlogs[partition] > 0 {
			t.heard[partition] = clock
		}
		if t.spec.IdleTimeout == 0 || clock < t.idleAt(partition) {
			active = append(active, partition)
		}
	}
	return active
}

func (t *eventTime) idleAt(partition string) int64 {
	return t.heard[partition] + t.spec.IdleTimeout.Microseconds()
}

func (t *eventTime) allIdle(clock int64) bool {
	for partition := range t.heard {
		if t.idleAt(partition) > clock {
			return false
		}
	}
	return true
}

// finishBatch returns the watermark that the rows so far justify.
func (t *eventTime) finishBatch(active []string, clock int64) int64 {
	for partition := range t.seen {
		t.heard[partition] = clock
	}
	_, time := t.slowest(slices.AppendSeq(slices.Clone(active), maps.Keys(t.seen)))
	clear(t.seen)
	if time == dataflow.NoWatermark {
		return time
	}
	return time - t.spec.Delay.Microseconds()
}

// slowest returns the partition that is furthest behind, and its time. When
// none is active, nothing holds the fastest back.
func (t *eventTime) slowest(active []string) (partition string, time int64) {
	if len(active) == 0 && len(t.greatest) == 0 {
		return "", dataflow.NoWatermark
	} else if len(active) == 0 {
		return "", slices.Max(slices.Collect(maps.Values(t.greatest)))
	}
	time = types.Infinity
	for _, p := range active {
		greatest, known := t.greatest[p]
		if !known {
			return p, dataflow.NoWatermark
		}
		if greatest < time {
			partition, time = p, greatest
		}
	}
	return partition, time
}

// drifted returns the watermark of a quiet stream, which moves at the clock's
// pace from where its rows left it. It does not jump to the clock, since that
// would make the rest of a paused replay late.
func (t *eventTime) drifted(clock int64) int64 {
	if t.quietFrom == dataflow.NoWatermark {
		return t.quietFrom
	}
	return t.quietFrom + clock - t.quietSince
}
