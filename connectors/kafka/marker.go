package kafka

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/kafka/internal/cluster"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// firstLookBack is how many offsets before the end the search for a marker starts.
	firstLookBack    = 256
	markerFetchBytes = 1 << 20
)

// marker says that a query has written a batch. It is a message in the first
// partition of a compacted topic, keyed by the query's identity. A consumer
// group's offset would be simpler, but expires after a week of silence.
type marker struct {
	Query   string `json:"query"`
	Batch   uint64 `json:"batch"`
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id,omitempty"`
}

func peekSink(ctx context.Context, config connectors.SinkConfig) (uint64, error) {
	t, err := newTarget(config.Config)
	if err != nil {
		return 0, err
	}
	defer t.Close()
	last, err := t.lastMarker(ctx, config)
	return last.Batch, err
}

// lastMarker returns the query's marker, with batch 0 if it has none. It fails
// if the topic is not the one written to so far, or lacks batches that it took.
func (t *target) lastMarker(ctx context.Context, config connectors.SinkConfig) (marker, error) {
	var last marker
	var layout cluster.Layout
	err := t.Retry(ctx, patience, func() (err error) {
		if layout, err = t.Describe(ctx, t.topic); err != nil {
			return err
		}
		last, err = t.findMarker(ctx, config.Identity)
		if _, missing := errors.AsType[*cluster.MissingTopicError](err); missing && config.Written == 0 {
			return nil
		}
		return err
	})
	if err != nil {
		return marker{}, err
	}
	current := marker{Query: config.Query, Batch: last.Batch, Topic: t.topic, TopicID: layout[t.topic].ID()}
	var problem *sqlerr.Error
	switch {
	case last.Batch < config.Written:
		problem = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has no marker for batch %d of query %q in topic %q", t, config.Written, config.Query, t.markerTopic).
			WithDetail("The query has committed that batch, so this is another cluster or marker topic, or one that has lost messages.")
	case last.Batch > 0 && last.Topic != t.topic:
		problem = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "query %q has written to topic %q, not %q", config.Query, last.Topic, t.topic)
	case differ(last.TopicID, current.TopicID):
		problem = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "topic %q was deleted and created anew, and lacks what query %q has written", t.topic, config.Query)
	default:
		return current, nil
	}
	return marker{}, problem.WithHint("Point the sink back at what it wrote to, or drop the query and create it anew.")
}

// findMarker searches back from the end of the marker topic, further each time.
func (t *target) findMarker(ctx context.Context, identity string) (found marker, err error) {
	layout, err := t.Describe(ctx, t.markerTopic)
	if err != nil {
		return found, err
	}
	p := cluster.Partition{Topic: t.markerTopic}
	starts, err := t.Offsets(ctx, layout, cluster.Start, p)
	if err != nil {
		return found, err
	}
	ends, err := t.Offsets(ctx, layout, cluster.End, p)
	if err != nil {
		return found, err
	}
	for back, from := int64(firstLookBack), ends[p]; from > starts[p]; back *= 16 {
		from = max(ends[p]-back, starts[p])
		value, err := t.scanMarkers(ctx, layout, identity, from, ends[p])
		if err != nil {
			return found, err
		} else if value == nil {
			continue
		}
		if err := json.Unmarshal(value, &found); err != nil {
			return found, sqlerr.New(sqlerr.DataCorrupted, "the query's marker in topic %q is damaged: %v", t.markerTopic, err)
		}
		break
	}
	return found, nil
}

// scanMarkers returns the last committed value under a key. It follows the
// transactions itself, because a read_committed fetch would stop at any other
// query's open one, which a dead server leaves until it times out.
func (t *target) scanMarkers(ctx context.Context, layout cluster.Layout, key string, from, to int64) (committed []byte, err error) {
	var undecided *kgo.Record
	for from < to {
		pieces, err := t.FetchLog(ctx, layout, cluster.Want{Partition: cluster.Partition{Topic: t.markerTopic}, Offset: from, To: to, Bytes: markerFetchBytes})
		if err != nil {
			return nil, err
		} else if pieces[0].Next == from {
			return nil, fmt.Errorf("topic %q gave nothing at offset %d", t.markerTopic, from)
		}
		for _, record := range pieces[0].Records {
			switch control := record.Attrs.IsControl(); {
			case !control && string(record.Key) == key:
				undecided = record
			case control && undecided != nil && record.ProducerID == undecided.ProducerID:
				if commits(record) {
					committed = undecided.Value
				}
				undecided = nil
			}
		}
		from = pieces[0].Next
	}
	return committed, nil
}

// commits reads a control record's key: a version and a type, of two bytes each.
func commits(control *kgo.Record) bool {
	return len(control.Key) >= 4 && kmsg.ControlRecordKeyType(binary.BigEndian.Uint16(control.Key[2:])) == kmsg.ControlRecordKeyTypeCommit
}
