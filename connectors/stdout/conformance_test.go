package stdout

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/connectortest"
)

func TestSinkConforms(t *testing.T) {
	var out bytes.Buffer
	connectortest.TestSink(t, connectortest.Sink{
		Spec: connector(&out).Sink,
		NewTarget: func(t *testing.T, _ *connectors.Config) func() []connectortest.Row {
			var changes []connectortest.Change
			return func() []connectortest.Row {
				for lines := json.NewDecoder(&out); lines.More(); {
					changes = append(changes, connectortest.Change{})
					if err := lines.Decode(&changes[len(changes)-1]); err != nil {
						t.Fatal(err)
					}
				}
				return connectortest.Apply(changes)
			}
		},
	})
}
