package kafka

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/connectortest"
	"github.com/freshet-sql/freshet/connectors/kafka"
	"github.com/freshet-sql/freshet/test/internal/harness"
)

// newTopic makes a topic and points a connector at it.
func (b *broker) newTopic(t *testing.T, config *connectors.Config, partitions int) (*fixture, string) {
	f, topic := &fixture{T: t, broker: b, producer: b.newProducer(t)}, fmt.Sprint("conformance", b.serial.Add(1))
	f.topic(topic, partitions)
	config.Options = map[string]string{"brokers": b.Address, "topic": topic, "format": "json"}
	return f, topic
}

func testSourceConforms(f *fixture) {
	connectortest.TestSource(f.T, connectortest.Source{
		Spec: kafka.Connector().Source,
		NewInput: func(t *testing.T, config *connectors.Config) connectortest.Input {
			const partitions, atOnce = 3, 1500
			f, topic := f.newTopic(t, config, partitions)
			grow := func() int {
				var records []*kgo.Record
				for id := range int32(atOnce) {
					records = append(records, messages(topic, id%partitions, fmt.Sprintf(`{"id":%d,"name":"n"}`, id))...)
				}
				f.produce(records...)
				return atOnce
			}
			return connectortest.Input{Rows: grow() + grow(), Grow: grow}
		},
	})
}

func testSinkConforms(f *fixture) {
	connectortest.TestSink(f.T, connectortest.Sink{
		Spec: kafka.Connector().Sink, ExactlyOnce: true, Fences: true,
		NewTarget: func(t *testing.T, config *connectors.Config) func() []connectortest.Row {
			f, topic := f.newTopic(t, config, 2)
			return func() []connectortest.Row {
				var changes []connectortest.Change
				for _, record := range f.readTo(topic, f.Admin.ListCommittedOffsets) {
					change, text := connectortest.Change{Op: "upsert"}, record.Value
					if record.Key == nil {
						change.Op = "insert"
					} else if text == nil {
						change.Op, text = "delete", record.Key
					}
					harness.Check(t, json.Unmarshal(text, &change.Row))
					changes = append(changes, change)
				}
				return connectortest.Apply(changes)
			}
		},
	})
}
