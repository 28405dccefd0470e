package main

import (
	"fmt"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/connectortest"
	"github.com/freshet-sql/freshet/sql/types"
)

func Example() {
	main()
	// Output:
	// map[the:2]
	// map[rain:2 the:2]
	// map[rain:2]
}

func TestSourceConforms(t *testing.T) {
	words := &wordLog{}
	connectortest.TestSource(t, connectortest.Source{
		Spec: words.connector().Source,
		NewInput: func(_ *testing.T, config *connectors.Config) connectortest.Input {
			config.Columns, words.words = []types.Column{{Name: "word", Type: types.Text}}, nil
			grow := func() int {
				for n := range 3000 {
					words.add(fmt.Sprint("word", n))
				}
				return 3000
			}
			return connectortest.Input{Rows: grow(), Grow: grow}
		},
	})
}
