package parser

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func (c *converter) call(n *pg.FuncCall) *ast.Call {
	at := c.pos(n.Location)
	refuse(n.FuncVariadic, at, "VARIADIC")
	call := &ast.Call{
		Pos:         at,
		Name:        qualified(at, stringsOf(n.Funcname)),
		Star:        n.AggStar,
		Distinct:    n.AggDistinct,
		OrderBy:     c.sortKeys(n.AggOrder),
		WithinGroup: n.AggWithinGroup,
		Filter:      c.expr(n.AggFilter),
	}
	for _, arg := range n.Args {
		c.addArgument(call, arg)
	}
	if n.Over != nil {
		call.Over = c.over(n.Over)
	}
	return call
}

func (c *converter) addArgument(call *ast.Call, node *pg.Node) {
	named := node.GetNamedArgExpr()
	if named == nil {
		arg := c.expr(node)
		if len(call.Named) > 0 {
			panic(invalid(ast.Pos(arg.Position()), sqlerr.SyntaxError, "positional argument cannot follow named argument"))
		}
		call.Args = append(call.Args, arg)
		return
	}
	at := c.pos(named.Location)
	if slices.ContainsFunc(call.Named, func(a ast.NamedArg) bool { return a.Name == named.Name }) {
		panic(invalid(at, sqlerr.SyntaxError, `argument name "%s" used more than once`, named.Name))
	}
	call.Named = append(call.Named, ast.NamedArg{Pos: at, Name: named.Name, Value: c.expr(named.Arg)})
}

// valueKeywords gives, for each keyword that is a value, its column's name,
// the function that computes it, and the type that the result is cast to.
var valueKeywords = map[pg.SQLValueFunctionOp]struct{ column, function, cast string }{
	pg.SQLValueFunctionOp_SVFOP_CURRENT_DATE:        {"current_date", "now", "date"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME:        {"current_time", "now", "timetz"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME_N:      {"current_time", "now", "timetz"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP:   {"current_timestamp", "now", ""},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP_N: {"current_timestamp", "now", "timestamptz"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIME:           {"localtime", "now", "time"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIME_N:         {"localtime", "now", "time"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP:      {"localtimestamp", "now", "timestamp"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N:    {"localtimestamp", "now", "timestamp"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_ROLE:        {"current_role", "current_user", ""},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_USER:        {"current_user", "current_user", ""},
	pg.SQLValueFunctionOp_SVFOP_USER:                {"user", "current_user", ""},
	pg.SQLValueFunctionOp_SVFOP_SESSION_USER:        {"session_user", "session_user", ""},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG:     {"current_catalog", "current_database", ""},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA:      {"current_schema", "current_schema", ""},
}

func (c *converter) valueKeyword(n *pg.SQLValueFunction) ast.Expr {
	at, keyword := c.pos(n.Location), valueKeywords[n.Op]
	call := &ast.Call{Pos: at, Name: ast.Name{Pos: at, Schema: systemSchema, Name: keyword.function}}
	if keyword.cast == "" {
		return call
	}
	to := ast.TypeName{Name: ast.Name{Pos: at, Schema: systemSchema, Name: keyword.cast}}
	if n.Typmod >= 0 {
		to.Mods = []int32{n.Typmod}
	}
	return &ast.Cast{Pos: at, Arg: call, Type: to}
}
