package kafka

import (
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
	// fetchBytes is the most that one round of fetches asks for, before decompression.
	fetchBytes = 4 << 20
	// leastFetchBytes is the least asked of a partition, since a fetch starts at
	// the beginning of the record batch that holds its offset.
	leastFetchBytes = 32 << 10
	// prefetchChunks is how many chunks, each under a megabyte, may wait for the query.
	prefetchChunks = 8
	// messageOverhead stands for a message's framing, and keeps empty ones from being free.
	messageOverhead = 16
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
		if s.messageBytes = r.messageBytes; wantsMore && err != nil {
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
	// messageBytes is the mean of what has been fetched, or until then a guess.
	messageBytes, messages, bytes int64
}

// offsetRange is what is left to read of one partition.
type offsetRange struct {
	cluster.Partition
	next, to int64
	// held was fetched before the partition's turn, by asking for heldBytes.
	held      []*kgo.Record
	heldBytes int64
}

func newReader(s *source, wanted span) *reader {
	r := &reader{cluster: s.cluster, span: wanted, layout: s.layout, messageBytes: s.messageBytes}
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
		if first.held, first.heldBytes = nil, 0; first.next >= first.to {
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
		r.hold(ranges[i], piece, int64(wants[i].Bytes))
	}
	return nil
}

// plan shares fetchBytes out among the leading ranges. What they hold already counts against it.
func (r *reader) plan() (ranges []*offsetRange, wants []cluster.Want) {
	room := int64(fetchBytes)
	for _, o := range r.ranges {
		if room -= o.heldBytes; room < leastFetchBytes {
			break
		}
		if o.heldBytes == 0 && o.next < o.to {
			size := min((o.to-o.next)*r.messageBytes+leastFetchBytes, room)
			ranges, wants = append(ranges, o), append(wants, cluster.Want{Partition: o.Partition, Offset: o.next, Bytes: int32(size)})
			room -= size
		}
	}
	return ranges, wants
}

func (r *reader) hold(o *offsetRange, piece cluster.Piece, asked int64) {
	within, _ := slices.BinarySearchFunc(piece.Records, o.to, func(record *kgo.Record, to int64) int { return int(record.Offset - to) })
	if o.held, o.next = piece.Records[:within], piece.Next; within == 0 {
		return
	}
	for _, record := range o.held {
		r.bytes += int64(len(record.Key) + len(record.Value) + messageOverhead)
	}
	r.messages += int64(within)
	o.heldBytes, r.messageBytes = asked, r.bytes/r.messages
}
