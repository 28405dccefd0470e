package engine

import (
	"fmt"

	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/exec/internal/subscribe"
	"github.com/freshet-sql/freshet/planner"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/ddl"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/parser"
	"github.com/freshet-sql/freshet/sql/types"
)

func (c *call) compileSubscribe(stmt *ast.Subscribe) (*compiled, error) {
	options, err := subscribe.ParseOptions(stmt.Options)
	if err != nil {
		return nil, err
	}
	stored, q, err := c.planSubscription(stmt)
	if err != nil {
		return nil, err
	}
	columns, read := []types.Column(nil), []catalog.ID(nil)
	if stored != nil {
		columns, read = stored.Shape(), []catalog.ID{stored.ID}
	} else {
		columns, read = q.Plan.Columns, store.Inputs(q)
	}
	return &compiled{columns: columnsOf(subscribe.Columns(columns)), run: func(c *call) (*Result, error) {
		if err := c.commitBefore(c.ctx, "SUBSCRIBE"); err != nil {
			return nil, err
		}
		var subscription subscribe.Subscription
		var err error
		if stored != nil {
			subscription, err = subscribe.Relation(c.ctx, c.engine.store, stored, options)
		} else {
			subscription, err = subscribe.Query(c.ctx, c.engine.env, c.catalog, q, options, c.notifier())
		}
		if err != nil {
			return nil, err
		}
		subscription = subscribe.Guard(subscription, c.stillAllowed(read))
		return &Result{Endless: true, tag: "SUBSCRIBE", next: subscription.Next, close: subscription.Close}, nil
	}}, nil
}

// stillAllowed returns a check that the user has not lost the right to read any of the relations.
func (c *call) stillAllowed(relations []catalog.ID) func() error {
	checked := c.catalog
	return func() error {
		now := c.engine.store.Catalog()
		for n := 0; now != checked && n < len(relations); n++ {
			before, r := c.catalog.Relation(relations[n]), now.Relation(relations[n])
			if r != nil && c.catalog.Allowed(c.user, before, catalog.Select) == nil {
				if err := now.Allowed(c.user, r, catalog.Select); err != nil {
					return err
				}
			}
		}
		checked = now
		return nil
	}
}

// planSubscription returns the stored relation that is subscribed to, or else the query.
func (c *call) planSubscription(stmt *ast.Subscribe) (*catalog.Relation, *catalog.Query, error) {
	source := stmt.Query
	if source == nil {
		r, err := c.resolve(stmt.Relation)
		if err != nil {
			return nil, nil, err
		} else if r.Kind != catalog.View && r.Kind != catalog.System && store.Holds(r) {
			return r, nil, c.catalog.Allowed(c.user, r, catalog.Select)
		}
		if source, err = parseQuery(fmt.Sprintf("SELECT * FROM %s.%s", parser.QuoteIdentifier(r.Schema), parser.QuoteIdentifier(r.Name))); err != nil {
			return nil, nil, err
		}
	}
	options, err := ddl.SessionQueryOptions(c.ddlEnv())
	if err != nil {
		return nil, nil, err
	}
	q := &catalog.Query{Name: "ad hoc", Options: options}
	q.Plan, _, err = planner.Continuous(c.plannerEnv(nil), source, planner.Target{Query: q.Name, StateTTL: options.StateTTL})
	return nil, q, err
}

func parseQuery(text string) (*ast.Query, error) {
	parsed, err := parser.Parse(text)
	if err != nil {
		return nil, err
	}
	return parsed[0].Statement.(*ast.Query), nil
}
