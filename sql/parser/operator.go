package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// maxDoublings bounds BETWEEN inside the operand of BETWEEN, because each one
// doubles the work of whoever walks the tree.
const maxDoublings = 8

func (c *converter) operator(n *pg.A_Expr) ast.Expr {
	at := c.pos(n.Location)
	symbol := operatorSymbol(at, n.Name)
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		all := n.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL
		return &ast.Quantified{Pos: at, Left: c.expr(n.Lexpr), Symbol: symbol, All: all, Array: c.expr(n.Rexpr)}
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		not := n.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT
		return &ast.IsDistinct{Pos: at, Left: c.expr(n.Lexpr), Right: c.expr(n.Rexpr), Not: not}
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return &ast.Conditional{Pos: at, Name: "nullif", Args: []ast.Expr{c.expr(n.Lexpr), c.expr(n.Rexpr)}}
	case pg.A_Expr_Kind_AEXPR_IN:
		return &ast.In{Pos: at, Arg: c.expr(n.Lexpr), List: c.exprs(n.Rexpr.GetList().Items), Not: symbol == "<>"}
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return c.between(n, strings.HasPrefix(symbol, "NOT"), strings.HasSuffix(symbol, "SYMMETRIC"))
	default:
		return &ast.Operator{Pos: at, Symbol: symbol, Left: c.expr(n.Lexpr), Right: c.expr(n.Rexpr)}
	}
}

// operatorSymbol drops the schema of OPERATOR(pg_catalog.~), where all operators live.
func operatorSymbol(at ast.Pos, parts []*pg.Node) string {
	name := qualified(at, stringsOf(parts))
	if name.Schema != "" && name.Schema != systemSchema {
		panic(invalid(at, sqlerr.UndefinedFunction, "operator does not exist: %s", name))
	}
	return name.Name
}

func (c *converter) between(n *pg.A_Expr, not, symmetric bool) ast.Expr {
	at := c.pos(n.Location)
	if c.doublings++; c.doublings > maxDoublings {
		panic(invalid(at, sqlerr.StatementTooComplex, "BETWEEN is nested more than %d deep", maxDoublings))
	}
	arg, bounds := c.expr(n.Lexpr), c.exprs(n.Rexpr.GetList().Items)
	c.doublings--

	inner, outer, lowSymbol, highSymbol := ast.And, ast.Or, ">=", "<="
	if not {
		inner, outer, lowSymbol, highSymbol = ast.Or, ast.And, "<", ">"
	}
	test := func(low, high ast.Expr) ast.Expr {
		return &ast.Logic{Pos: at, Op: inner, Args: []ast.Expr{
			&ast.Operator{Pos: at, Symbol: lowSymbol, Left: arg, Right: low},
			&ast.Operator{Pos: at, Symbol: highSymbol, Left: arg, Right: high},
		}}
	}
	if symmetric {
		return &ast.Logic{Pos: at, Op: outer, Args: []ast.Expr{test(bounds[0], bounds[1]), test(bounds[1], bounds[0])}}
	}
	return test(bounds[0], bounds[1])
}
