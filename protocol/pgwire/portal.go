package pgwire

import (
	"strconv"
	"strings"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/types"
)

// portal is a statement with its arguments, and how far it has run.
type portal struct {
	prepared *engine.Prepared
	args     []types.Value
	formats  formats

	opened bool
	// result is set while rows may remain, and tag after that.
	result *engine.Result
	tag    string
	// rows is the batch being sent, of which sent have gone.
	rows *batch.Batch
	sent int
}

func (p *portal) close() {
	if result := p.result; result != nil {
		p.result, p.rows = nil, nil
		result.Close()
	}
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		delete(c.portals, name)
		p.close()
	}
}

func (c *conn) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}

// open starts a portal's statement. If that ends a transaction, the
// transaction's other portals end too.
func (c *conn) open(p *portal) (err error) {
	before := c.session.Status()
	p.opened = true
	p.result, err = c.session.Execute(c.ctx, p.prepared, p.args)
	if before != statusIdle && c.session.Status() == statusIdle {
		for name, other := range c.portals {
			if other != p {
				c.closePortal(name)
			}
		}
	}
	return err
}

// advance runs a portal until it ends, which closes it, or until it has sent
// limit rows if that is not 0.
func (c *conn) advance(p *portal, limit int) (tag string, err error) {
	count := 0
	switch {
	case p.result == nil:
	case p.result.Copy == nil:
		count, err = c.sendRows(p, limit, 'D', c.dataRow(p.formats))
	case p.result.Copy.In:
		err = c.copyIn(p.result)
	default:
		err = c.copyOut(p)
	}
	if err != nil || limit > 0 && count == limit {
		return "", err
	}
	if p.result != nil {
		p.tag = p.result.Tag()
		p.close()
	}
	if limit > 0 && strings.HasPrefix(p.tag, "SELECT ") {
		return "SELECT " + strconv.Itoa(count), nil // Each Execute counts its own rows.
	}
	return p.tag, nil
}

// rowEncoder appends the body of the message for row i of b.
type rowEncoder func(dst []byte, b *batch.Batch, i int) []byte

// sendRows sends a message for each row, up to limit if that is not 0.
func (c *conn) sendRows(p *portal, limit int, kind byte, encode rowEncoder) (count int, err error) {
	for limit == 0 || count < limit {
		if p.rows == nil || p.sent == p.rows.N {
			if err := c.refill(p); err != nil || p.rows == nil {
				return count, err
			}
			continue
		}
		start := len(c.out)
		// c.out changes only once the row is whole, in case its encoding panics.
		c.out = encode(append(c.out, kind, 0, 0, 0, 0), p.rows, p.sent)
		c.finish(start + 1)
		p.sent++
		count++
		if err := c.flushIfFull(); err != nil {
			return count, err
		}
	}
	return count, nil
}

func (c *conn) refill(p *portal) (err error) {
	c.sendNotices()
	if p.result.Endless {
		if err := c.flush(); err != nil {
			return err
		}
	}
	p.sent = 0
	p.rows, err = p.result.Next(c.ctx)
	return err
}
