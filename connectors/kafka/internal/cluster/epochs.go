package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// EpochEnds returns, for an earlier leader's epoch in each of some partitions, the offset
// at which later leaders began to write. It is -1 if the present leader cannot tell.
func (c *Cluster) EpochEnds(ctx context.Context, layout Layout, epochs map[Partition]int32) (map[Partition]int64, error) {
	var mu sync.Mutex
	ends := make(map[Partition]int64, len(epochs))
	err := c.askLeaders(layout, slices.Collect(maps.Keys(epochs)), func(leader *kgo.Broker, led []Partition) error {
		request := kmsg.NewPtrOffsetForLeaderEpochRequest()
		request.ReplicaID = -1
		for _, group := range byTopic(led) {
			topic := kmsg.OffsetForLeaderEpochRequestTopic{Topic: group[0].Topic}
			for _, p := range group {
				topic.Partitions = append(topic.Partitions,
					kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: p.Number, CurrentLeaderEpoch: layout.Epoch(p), LeaderEpoch: epochs[p]})
			}
			request.Topics = append(request.Topics, topic)
		}
		response, err := request.RequestWith(ctx, leader)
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
				ends[p] = found.EndOffset
			}
		}
		return nil
	})
	return ends, err
}
