package kafka

import (
	"context"
	"errors"

	"github.com/freshet-sql/freshet/connectors/kafka/internal/cluster"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	skipHint   = "RESUME QUERY .. SKIP MISSING accepts the loss."
	lostDetail = "The brokers have lost messages, as after an unclean leader election."
)

// nameGap turns an offset that is out of range into an error that says what was lost.
func nameGap(ctx context.Context, c *cluster.Cluster, layout cluster.Layout, err error) error {
	missing, ok := errors.AsType[*cluster.OutOfRangeError](err)
	if !ok {
		return err
	}
	starts, err := c.Offsets(ctx, layout, cluster.Start, missing.Partition)
	if err != nil {
		return err
	}
	if start := starts[missing.Partition]; missing.Offset < start {
		return sqlerr.New(sqlerr.SnapshotTooOld, "offsets %d-%d of topic %q partition %d were deleted before they were read",
			missing.Offset, start-1, missing.Topic, missing.Number).WithHint(skipHint)
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "topic %q partition %d ends before offset %d, which the query had reached",
		missing.Topic, missing.Number, missing.Offset).
		WithDetail(lostDetail).WithHint(skipHint)
}

// findCuts returns the partitions whose logs have lost messages before the position,
// each with the first offset lost. Other messages may have those offsets by now.
// It asks only about partitions that have had a new leader since.
func findCuts(ctx context.Context, c *cluster.Cluster, layout cluster.Layout, at position) (map[cluster.Partition]int64, error) {
	past := map[cluster.Partition]int32{}
	for _, p := range at.partitions() {
		if was, is := at.epoch(p), layout.Epoch(p); was >= 0 && is >= 0 && was != is {
			past[p] = was
		}
	}
	cuts, err := c.EpochEnds(ctx, layout, past)
	for p, end := range cuts {
		if next, _ := at.get(p); end < 0 || end >= next {
			delete(cuts, p)
		}
	}
	return cuts, err
}

// checkNotCut fails unless the present leaders have all that came before the position.
func checkNotCut(ctx context.Context, c *cluster.Cluster, layout cluster.Layout, at position) error {
	cuts, err := findCuts(ctx, c, layout, at)
	if err != nil {
		return err
	}
	for _, p := range at.partitions() {
		if from, cut := cuts[p]; cut {
			next, _ := at.get(p)
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "offsets %d-%d of topic %q partition %d, which the query had reached, were cut from the log",
				from, next-1, p.Topic, p.Number).WithDetail(lostDetail).WithHint(skipHint)
		}
	}
	return nil
}
