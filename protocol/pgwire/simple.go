package pgwire

import (
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// query runs the statements of a Query message, up to the first that fails.
func (c *conn) query(body []byte) error {
	var message pgproto3.Query
	if err := decode(&message, body); err != nil {
		return err
	}
	c.text, c.unnamed = message.String, nil
	c.closePortal("")
	statements, err := c.session.Parse(message.String)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
		return c.sync()
	}
	for i, statement := range statements {
		tag, err := c.runStatement(statement)
		if err == nil && i == len(statements)-1 {
			err = c.sync() // A client takes the last tag to mean that the work is committed.
		}
		if err != nil {
			return err
		}
		c.complete(tag)
	}
	return nil
}

func (c *conn) runStatement(statement engine.Statement) (tag string, err error) {
	c.watch()
	prepared, err := c.session.Prepare(c.ctx, "", statement, nil)
	if err != nil {
		return "", err
	}
	if len(prepared.Params) > 0 {
		return "", sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $1")
	}
	p := &portal{prepared: prepared}
	defer p.close()
	if err := c.open(p); err != nil {
		return "", err
	}
	if p.result.Copy == nil && p.result.Columns != nil {
		c.describeRows(p.result.Columns, nil)
	}
	return c.advance(p, 0)
}
