package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-sql/freshet/sql/ast"
)

// insertConstants parses INSERT INTO name [(columns)] VALUES with rows of plain
// constants and parameters, and returns nil for any other INSERT. It gives the
// tree that the grammar would, several times sooner: clients send rows this
// way, and the library is slow to hand over a tree of many nodes.
func (p *parser) insertConstants() (s ast.Statement) {
	attempt(func() {
		insert := &ast.Insert{Table: p.name()}
		if p.sees("(") {
			insert.Columns = parenthesized(p, func(p *parser) ast.Ident { return ast.Ident{Pos: p.pos(), Name: p.identifier()} })
		}
		insert.SourceText = p.rest()
		p.expect("values")
		rows := list(p, func(p *parser) []ast.Expr { return parenthesized(p, (*parser).constant) })
		p.expectEnd()
		insert.Source = &ast.Query{Body: values(rows)}
		s = insert
	})
	return s
}

func (p *parser) constant() ast.Expr {
	if p.done() {
		panic(p.unexpected())
	}
	at, kind, spelling := p.pos(), p.kind(), p.spelling(p.at)
	switch {
	case kind == pg.Token_PARAM:
		return p.param()
	case kind == minus, kind == pg.Token_ICONST, kind == pg.Token_FCONST:
		return &ast.Literal{Pos: at, Kind: ast.NumberLiteral, Value: p.signedNumber()}
	case kind == pg.Token_SCONST && spelling[0] == '\'' && !strings.ContainsAny(spelling, "\r\n"):
		// A string that spans lines may be several that the scanner has joined.
		p.at++
		return &ast.Literal{Pos: at, Kind: ast.StringLiteral, Value: strings.ReplaceAll(spelling[1:len(spelling)-1], "''", "'")}
	case kind == pg.Token_TRUE_P, kind == pg.Token_FALSE_P:
		return &ast.Literal{Pos: at, Kind: ast.BoolLiteral, Value: p.label()}
	case p.accept("null"):
		return &ast.Literal{Pos: at}
	}
	panic(p.unexpected())
}

// signedNumber consumes a number, and returns it as the grammar would write it.
func (p *parser) signedNumber() string {
	negative := p.accept("-")
	kind := p.kind()
	if kind != pg.Token_ICONST && kind != pg.Token_FCONST {
		panic(p.unexpected())
	}
	number := decimal(p.spelling(p.at))
	p.at++
	if kind == pg.Token_ICONST {
		if number = strings.TrimLeft(number, "0"); number == "" {
			return "0"
		}
	}
	if negative {
		return "-" + number
	}
	return number
}
