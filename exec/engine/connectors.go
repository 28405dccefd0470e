package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/internal/runner"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/ddl"
	"github.com/freshet-sql/freshet/planner/plan"
)

// checkDeclarations refuses connectors that break the contract, before any query meets them.
func checkDeclarations(list []connectors.Connector) error {
	seen := map[string]bool{}
	for _, c := range list {
		switch {
		case c.Name == "":
			return errors.New("a connector has no name")
		case seen[c.Name]:
			return fmt.Errorf("two connectors are named %q", c.Name)
		case c.Source != nil && c.Feed != nil:
			return fmt.Errorf("connector %q has both a Source and a Feed", c.Name)
		case c.Source != nil && c.Source.Open == nil, c.Sink != nil && c.Sink.Open == nil:
			return fmt.Errorf("connector %q has no Open", c.Name)
		case c.Feed != nil && c.Feed.Run == nil:
			return fmt.Errorf("connector %q has no Run", c.Name)
		case c.Sink != nil && len(c.Sink.Modes) == 0:
			return fmt.Errorf("connector %q has a Sink with no Modes", c.Name)
		}
		seen[c.Name] = true
	}
	return nil
}

// describeConnectors tells the planner what each connector can do.
func describeConnectors(list []connectors.Connector) map[string]ddl.Connector {
	described := map[string]ddl.Connector{}
	for _, c := range list {
		var d ddl.Connector
		if c.Source != nil {
			d.In = &ddl.Direction{Options: c.Source.Options, Hidden: c.Source.Hidden, Partitioned: c.Source.Partitioned}
		}
		if c.Feed != nil {
			d.In = &ddl.Direction{Options: c.Feed.Options, Mirrored: true}
		}
		if c.Sink != nil {
			d.Out = &ddl.Direction{Options: c.Sink.Options, Trigger: c.Sink.Trigger}
			for _, mode := range c.Sink.Modes {
				d.Out.Modes = append(d.Out.Modes, plan.Mode(mode))
			}
		}
		described[c.Name] = d
	}
	return described
}

// checkConnector asks a relation's connector whether it would work.
func (s *Session) checkConnector(ctx context.Context, c *catalog.Catalog, r *catalog.Relation) error {
	connector, config, err := s.engine.env.Connector(c, r, s.vars.Settings)
	if err != nil {
		return err
	}
	var spec connectors.Spec
	switch {
	case r.Kind != catalog.Stream:
		spec = connector.Sink.Spec
	case r.Mirrored:
		spec = connector.Feed.Spec
	default:
		spec = connector.Source.Spec
	}
	if spec.Check == nil {
		return nil
	}
	return runner.Conceal(c, spec.Check(ctx, config))
}
