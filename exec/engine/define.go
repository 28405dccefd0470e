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
	for _, change := range catalog.Changes(before, c.catalog) {
		q, isQuery := change.New.(*catalog.Query)
		if isQuery && (change.Old == nil || outcome.Rebuild) && q.Options.StartAt.After(c.engine.env.Now()) {
			c.notify(sqlerr.Warningf("the start of %s is in the future, but it reads the rows that arrive from now on", q))
		}
		if isQuery && change.Old == nil && before.Relation(q.Sink) != nil {
			if err := c.takeOverSink(q); err != nil {
				return nil, err
			}
		}
	}
	return &Result{tag: outcome.Tag}, nil
}

// takeOverSink deals with the rows that dropped queries left in a new query's stored sink.
// An upsert sink holds one query's result, so they go, unless the new query
// starts too late to compute them again. A complete result replaces them by itself.
func (c *call) takeOverSink(q *catalog.Query) error {
	sink, view := c.catalog.Relation(q.Sink), c.engine.store.View(q.Sink)
	if view == nil || !store.Holds(sink) || sink.Mode == plan.Complete || len(c.catalog.Writers(sink.ID)) > 1 {
		return nil
	}
	// A query that this transaction drops goes on writing until the commit.
	stillWritten := len(c.engine.store.Catalog().Writers(sink.ID)) > 0
	if (runtimeView{Engine: c.engine}).RowCount(sink.ID) == 0 && !stillWritten {
		return nil
	}
	readsAll := !q.Options.StartLatest && q.Options.StartAt.IsZero() && c.checkTarget(q, store.Commit{}, false) == nil
	if sink.Mode == plan.Upsert && readsAll {
		c.notify(sqlerr.Noticef("%s is emptied of an earlier query's rows, to hold the result of %s", sink, q))
		return c.tx.Truncate(c.ctx, sink.ID)
	}
	warning := sqlerr.Warningf("%s keeps the rows of an earlier query, beside those of %s", sink, q)
	warning.Hint = "To start empty, drop the sink and create it again. CREATE OR REPLACE QUERY changes a query without repeating its output."
	c.notify(warning)
	return nil
}
