package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/engine"
)

func TestOpenRefusesAConnectorThatBreaksTheContract(t *testing.T) {
	good := newMachine().outside.connector()
	for want, bad := range map[string]connectors.Connector{
		"a connector has no name":                    {Sink: good.Sink},
		`two connectors are named "ledger"`:          good,
		`connector "x" has both a Source and a Feed`: {Name: "x", Source: &connectors.SourceSpec{}, Feed: &connectors.FeedSpec{}},
		`connector "x" has no Open`:                  {Name: "x", Source: &connectors.SourceSpec{}},
		`connector "x" has no Run`:                   {Name: "x", Feed: &connectors.FeedSpec{}},
		`connector "x" has a Sink with no Modes`:     {Name: "x", Sink: &connectors.SinkSpec{Open: good.Sink.Open}},
	} {
		config := newMachine().config()
		config.Connectors = append(config.Connectors, bad)
		_, err := engine.Open(t.Context(), config)
		require.EqualError(t, err, want)
	}
}
