package engine

import (
	"github.com/freshet-sql/freshet/exec/internal/runner"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/ddl"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// lockCatalog waits for other transactions' DDL to end, and catches up with it.
func (c *call) lockCatalog() error {
	if err := c.needWritable("DDL"); err != nil {
		return err
	}
	if err := c.tx.LockCatalog(c.ctx); err != nil {
		return err
	}
	c.catalog, c.path, c.tx.defining = c.tx.Catalog(), nil, true
	return nil
}

// define runs DDL. It changes only the transaction's catalog; storage and queries follow at commit.
func (c *call) define(statement ast.Statement) (*Result, error) {
	if err := c.lockCatalog(); err != nil {
		return nil, err
	}
	outcome, err := ddl.Run(c.ddlEnv(), statement)
	if err != nil {
		return nil, err
	}
	for _, r := range outcome.Check {
		if err := c.checkConnector(c.ctx, outcome.Catalog, r); err != nil {
			return nil, err
		}
	}
	before := c.catalog
	c.catalog = outcome.Catalog
	if err := c.tx.Redefine(c.ctx, outcome.Catalog, &c.env); err != nil {
		return nil, err
	}
	if resume, ok := statement.(*ast.Resume); ok {
		q, err := c.ownQuery(resume.Query)
		if err != nil {
			return nil, err
		}
		c.tx.resumes = append(c.tx.resumes, runner.Resume{Query: q.ID, SkipMissing: resume.SkipMissing})
	}
	if outcome.Rebuild {
		if err := c.rebuild(before); err != nil {
			return nil, err
		}
	}
	c.notify(outcome.Notices...)
	c.warnOfLeftoverRows(before)
	return &Result{tag: outcome.Tag}, nil
}

// warnOfLeftoverRows tells of the rows that a dropped query left in a new query's upsert sink.
func (c *call) warnOfLeftoverRows(before *catalog.Catalog) {
	for _, change := range catalog.Changes(before, c.catalog) {
		q, isQuery := change.New.(*catalog.Query)
		if !isQuery || change.Old != nil || q.Plan.Mode != plan.Upsert {
			continue
		}
		if sink := c.engine.store.View(q.Sink); sink != nil && store.Holds(sink.Def) && sink.Len() > 0 {
			warning := sqlerr.Warningf("%s already holds rows, which stay unless %s writes their keys", sink.Def, q)
			warning.Hint = "To start from nothing, create the sink anew. To change a query and its rows, use CREATE OR REPLACE QUERY with rebuild = true."
			c.notify(warning)
		}
	}
}
