package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/connectors/kafka/internal/cluster"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// fetchMemory is about how much fetched messages may take before they become chunks.
	fetchMemory = 8 << 20
	// leastFetchBytes is the least asked of a partition, since a fetch starts at
	// the beginning of the record batch that holds its offset.
	leastFetchBytes = 32 << 10
	// prefetchChunks is how many chunks, each under a megabyte, may wait for the query.
	prefetchChunks = 8
)

// Read implements connectors.Source. It fetches ahead while the query works.
func (s *source) Read(ctx context.Context, offsets json.RawMessage) iter.Seq2[batch.Chunk, error] {
	return func(yield func(batch.Chunk, error) bool) {
		wanted, err := parseOffsets[[2]int64](offsets)
		if err != nil {
			yield(nil, err)
			return
		}
		r := newReader(s, wanted)
		fetching, stop := context.WithCancel(ctx)
		defer stop()
		chunks := make(chan batch.Chunk, prefetchChunks)
		go func() {
			defer close(chunks)
			defer sqlerr.Recover(&err)
			err = r.run(fetching, func(p cluster.Partition, records []*kgo.Record) {
				for chunk := range s.decoder.Chunks(ctx, p, records) {
					chunks <- chunk
				}
			})
		}()
		wantsMore := true
		for chunk := range chunks {
			if wantsMore = wantsMore && yield(chunk, nil); !wantsMore {
				stop()
			}
		}
		if s.sample = r.sample; wantsMore && err != nil {
			yield(nil, err)
		}
	}
}

// reader fetches one span. However the brokers cut their answers, it gives all
// of one partition before the next, so that a replay has the same order.
type reader struct {
	cluster *cluster.Cluster
	span    span
	// layout is nil when it has to be looked up.
	layout cluster.Layout
	ranges []*offsetRange
	// fetched sums up the span so far. sample is the same, once that holds a message.
	fetched, sample sample
}

// offsetRange is what is left to read of one partition.
type offsetRange struct {
	cluster.Partition
	next, to int64
	// held was fetched before the partition's turn, and takes heldMemory.
	held       []*kgo.Record
	heldMemory int64
}

func newReader(s *source, wanted span) *reader {
	r := &reader{cluster: s.cluster, span: wanted, layout: s.layout, sample: s.sample}
	for _, p := range wanted.partitions() {
		bounds, _ := wanted.get(p)
		r.ranges = append(r.ranges, &offsetRange{Partition: p, next: bounds[0], to: bounds[1]})
	}
	return r
}

func (r *reader) run(ctx context.Context, deliver func(cluster.Partition, []*kgo.Record)) error {
	for len(r.ranges) > 0 {
		first := r.ranges[0]
		deliver(first.Partition, first.held)
		if first.held, first.heldMemory = nil, 0; first.next >= first.to {
			r.ranges = r.ranges[1:]
			continue
		}
		err := r.cluster.Retry(ctx, patience, func() (err error) {
			if err = r.fetch(ctx); err != nil {
				r.layout = nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fetch gets more of the first range and, if there is room, of those after it.
func (r *reader) fetch(ctx context.Context) (err error) {
	if r.layout == nil {
		if r.layout, err = r.cluster.Describe(ctx, slices.Collect(maps.Keys(r.span))...); err != nil {
			return err
		}
	}
	if err := r.span.checkTopics(r.layout); err != nil {
		return err
	}
	ranges, wants := r.plan()
	pieces, err := r.cluster.Fetch(ctx, r.layout, wants...)
	if err != nil {
		return nameGap(ctx, r.cluster, r.layout, err)
	}
	if pieces[0].Next == wants[0].Offset {
		return fmt.Errorf("partition %s gave nothing at offset %d", wants[0].Partition, wants[0].Offset)
	}
	for i, piece := range pieces {
		r.hold(ranges[i], piece)
	}
	return nil
}

// plan shares fetchMemory out among the leading ranges. What they hold already counts against it.
func (r *reader) plan() (ranges []*offsetRange, wants []cluster.Want) {
	room := int64(fetchMemory)
	for _, o := range r.ranges {
		if room -= o.heldMemory; room < leastFetchBytes {
			break
		}
		if o.heldMemory == 0 && o.next < o.to {
			offsets := min(o.to-o.next, r.sample.offsetsIn(room))
			size := min(r.sample.sentFor(offsets)+leastFetchBytes, room)
			ranges, wants = append(ranges, o), append(wants, cluster.Want{Partition: o.Partition, Offset: o.next, To: o.next + offsets, Bytes: int32(size)})
			room -= max(size, r.sample.memoryFor(offsets))
		}
	}
	return ranges, wants
}

func (r *reader) hold(o *offsetRange, piece cluster.Piece) {
	got := measure(o.next, piece)
	if r.fetched.add(got); r.fetched.messages > 0 {
		r.sample = r.fetched
	}
	within, _ := slices.BinarySearchFunc(piece.Records, o.to, func(record *kgo.Record, to int64) int { return cmp.Compare(record.Offset, to) })
	o.held, o.heldMemory, o.next = piece.Records[:within], got.memory(), piece.Next
}
