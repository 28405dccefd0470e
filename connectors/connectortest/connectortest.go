// Package connectortest checks that a source or a sink keeps the contract of
// package connectors. Call TestSource or TestSink from the connector's own tests.
package connectortest

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/sql/types"
)

func newConfig(t *testing.T) connectors.Config {
	return connectors.Config{
		Name: "conformance", Columns: []types.Column{{Name: "id", Type: types.Int8}, {Name: "name", Type: types.Text}},
		Options: map[string]string{}, Settings: &types.Settings{}, FileRoot: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	}
}

// create does what CREATE does with a config, and gives it an identity.
func create(t *testing.T, spec connectors.Spec, config *connectors.Config) {
	t.Helper()
	for name := range config.Options {
		if !slices.ContainsFunc(spec.Options, func(o connectors.Option) bool { return o.Name == name }) {
			t.Fatalf("option %q is not declared", name)
		}
	}
	for _, option := range spec.Options {
		if _, given := config.Options[option.Name]; !given && option.Default != "" {
			config.Options[option.Name] = option.Default
		}
		value, given := config.Options[option.Name]
		if option.Required && !given || given && option.Values != nil && !slices.Contains(option.Values, value) {
			t.Fatalf("option %q may not be %q", option.Name, value)
		}
	}
	if spec.Check != nil {
		check(t, "Check", spec.Check(t.Context(), *config))
	}
	config.Identity = newIdentity()
}

func newIdentity() string {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	return fmt.Sprintf("%x", random)
}

func check(t *testing.T, call string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", call, err)
	}
}

// expectRows reports the first difference between two lists.
func expectRows[T comparable](t *testing.T, when string, got, want []T) {
	t.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same < max(len(got), len(want)) {
		t.Fatalf("%s: got %d rows, want %d; from row %d on, got %v, want %v",
			when, len(got), len(want), same, got[same:min(same+3, len(got))], want[same:min(same+3, len(want))])
	}
}
