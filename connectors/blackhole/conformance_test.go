package blackhole

import (
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/connectortest"
)

func TestSinkConforms(t *testing.T) {
	connectortest.TestSink(t, connectortest.Sink{
		Spec:      Connector().Sink,
		NewTarget: func(*testing.T, *connectors.Config) func() []connectortest.Row { return nil },
	})
}
