package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// The bits of pg.WindowDef.FrameOptions. Each bit for the end of a frame is
// the next above the same bit for its start.
const (
	frameWritten            = 0x00001
	frameRows               = 0x00004
	frameGroups             = 0x00008
	frameUnboundedPreceding = 0x00020
	frameUnboundedFollowing = 0x00080
	framePreceding          = 0x00800
	frameFollowing          = 0x02000
	frameExclusions         = 0x38000
)

// defineWindows brings a WINDOW clause into scope.
func (c *converter) defineWindows(definitions []*pg.Node) {
	c.windows = nil
	if len(definitions) > 0 {
		c.windows = make(map[string]*ast.Window, len(definitions))
	}
	for _, node := range definitions {
		n := node.GetWindowDef()
		if c.windows[n.Name] != nil {
			panic(invalid(c.pos(n.Location), sqlerr.WindowingError, `window "%s" is already defined`, n.Name))
		}
		c.windows[n.Name] = c.window(n)
	}
}

func (c *converter) over(n *pg.WindowDef) *ast.Window {
	if n.Name != "" {
		return c.namedWindow(c.pos(n.Location), n.Name)
	}
	return c.window(n)
}

func (c *converter) namedWindow(at ast.Pos, name string) *ast.Window {
	if c.windows[name] == nil {
		panic(invalid(at, sqlerr.UndefinedObject, `window "%s" does not exist`, name))
	}
	return c.windows[name]
}

func (c *converter) window(n *pg.WindowDef) *ast.Window {
	w := &ast.Window{Pos: c.pos(n.Location), PartitionBy: c.exprs(n.PartitionClause), OrderBy: c.sortKeys(n.OrderClause), Frame: c.frame(n)}
	if n.Refname == "" {
		return w
	}
	base := c.namedWindow(w.Pos, n.Refname)
	switch {
	case w.PartitionBy != nil:
		panic(invalid(w.Pos, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, n.Refname))
	case w.OrderBy != nil && base.OrderBy != nil:
		panic(invalid(w.Pos, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, n.Refname))
	case base.Frame != nil:
		panic(invalid(w.Pos, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, n.Refname))
	}
	w.PartitionBy = base.PartitionBy
	if w.OrderBy == nil {
		w.OrderBy = base.OrderBy
	}
	return w
}

func (c *converter) frame(n *pg.WindowDef) *ast.Frame {
	bits := n.FrameOptions
	if bits&frameWritten == 0 {
		return nil
	}
	refuse(bits&frameExclusions != 0, c.pos(n.Location), "EXCLUDE in a window frame")
	frame := &ast.Frame{
		Start: ast.Bound{Kind: boundKind(bits), Offset: c.expr(n.StartOffset)},
		End:   ast.Bound{Kind: boundKind(bits >> 1), Offset: c.expr(n.EndOffset)},
	}
	switch {
	case bits&frameRows != 0:
		frame.Unit = ast.RowsFrame
	case bits&frameGroups != 0:
		frame.Unit = ast.GroupsFrame
	}
	return frame
}

func boundKind(bits int32) ast.BoundKind {
	switch {
	case bits&frameUnboundedPreceding != 0:
		return ast.UnboundedPreceding
	case bits&frameUnboundedFollowing != 0:
		return ast.UnboundedFollowing
	case bits&framePreceding != 0:
		return ast.Preceding
	case bits&frameFollowing != 0:
		return ast.Following
	default:
		return ast.CurrentRow
	}
}
