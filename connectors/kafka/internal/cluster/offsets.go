package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The protocol's isolation levels.
const (
	readUncommitted int8 = iota
	readCommitted
)

// Place is a place in a partition, other than by offset.
type Place struct {
	timestamp int64
	isolation int8
}

// The places that every partition has.
var (
	// Start is the first offset that is still kept.
	Start = Place{-2, readCommitted}
	// Stable is the end of what is decided: the first offset of an open transaction, or else End.
	Stable = Place{-1, readCommitted}
	// End follows the last replicated message.
	End = Place{-1, readUncommitted}
)

// At is the first stable message stamped t or later. Its offset is -1 if there is none.
func At(t time.Time) Place {
	return Place{max(t.Add(time.Millisecond-1).UnixMilli(), 0), readCommitted}
}

// Offsets finds a place in each of the partitions.
func (c *Cluster) Offsets(ctx context.Context, layout Layout, place Place, partitions ...Partition) (map[Partition]int64, error) {
	var mu sync.Mutex
	offsets := make(map[Partition]int64, len(partitions))
	err := c.askLeaders(layout, partitions, func(leader *kgo.Broker, led []Partition) error {
		response, err := offsetsRequest(layout, place, led).RequestWith(ctx, leader)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, t := range response.Topics {
			for _, found := range t.Partitions {
				p := Partition{t.Topic, found.Partition}
				if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
					return fmt.Errorf("partition %s: %w", p, err)
				}
				offsets[p] = found.Offset
			}
		}
		return nil
	})
	if err == nil && len(offsets) != len(partitions) {
		err = fmt.Errorf("the brokers gave offsets for %d of %d partitions", len(offsets), len(partitions))
	}
	return offsets, err
}

func offsetsRequest(layout Layout, place Place, partitions []Partition) *kmsg.ListOffsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = place.isolation
	for _, group := range byTopic(partitions) {
		topic := kmsg.ListOffsetsRequestTopic{Topic: group[0].Topic}
		for _, p := range group {
			wanted := kmsg.NewListOffsetsRequestTopicPartition()
			wanted.Partition, wanted.Timestamp, wanted.CurrentLeaderEpoch = p.Number, place.timestamp, layout.Epoch(p)
			topic.Partitions = append(topic.Partitions, wanted)
		}
		request.Topics = append(request.Topics, topic)
	}
	return request
}
