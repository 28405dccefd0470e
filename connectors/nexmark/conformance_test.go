package nexmark_test

import (
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/connectortest"
	"github.com/freshet-sql/freshet/connectors/nexmark"
)

func TestSourceConforms(t *testing.T) {
	connectortest.TestSource(t, connectortest.Source{
		Spec: nexmark.Connector().Source,
		NewInput: func(_ *testing.T, config *connectors.Config) connectortest.Input {
			// One event in 50 is a person.
			config.Options = map[string]string{"table": "person", "events": "50000"}
			return connectortest.Input{Rows: 1000}
		},
	})
}
