package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// maxDepth bounds how deep a tree can be. The C library recurses over its tree
// with no check of its own and overflows the stack, which ends the process, at
// about fifteen times this depth.
const maxDepth = 2000

func tooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
		WithDetail("Operators, casts, joins, set operations and parentheses can nest about %d deep.", maxDepth).
		WithHint("Split the statement, or replace a long chain with IN or VALUES.")
}

// level measures what stands in one pair of brackets, or between CASE and END.
// Its content is a list of items, which stand side by side in the tree.
type level struct {
	isCase   bool
	spine    int // joins and set operations, which nest however the items are separated
	deepest  int // the deepest finished item
	chain    int // operators and keywords in the current item, each of which may add a node
	inner    int // the deepest level in the current item
	betweens int // BETWEENs that have not had their AND
}

func (l *level) depth() int { return l.spine + max(l.deepest, l.chain+l.inner) }

func (l *level) nextItem() {
	*l = level{isCase: l.isCase, spine: l.spine, deepest: max(l.deepest, l.chain+l.inner)}
}

// gauge is a stack of the open levels.
type gauge []level

func (g *gauge) top() *level { return &(*g)[len(*g)-1] }

func (g *gauge) open(isCase bool) {
	g.top().chain++
	*g = append(*g, level{isCase: isCase})
}

func (g *gauge) close() {
	if len(*g) > 1 {
		depth := g.top().depth()
		*g = (*g)[:len(*g)-1]
		g.top().inner = max(g.top().inner, depth)
	}
}

// closeCases closes levels that a column label spelled "case" opened.
func (g *gauge) closeCases() {
	for g.top().isCase {
		g.close()
	}
}

func (g *gauge) add(kind pg.Token) {
	switch l := g.top(); kind {
	case pg.Token_IDENT, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_PARAM:
	case openParen, openBracket, pg.Token_CASE:
		g.open(kind == pg.Token_CASE)
	case closeParen, closeBracket:
		g.closeCases()
		g.close()
	case pg.Token_END_P:
		if l.isCase {
			g.close()
		}
	case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN:
		g.closeCases()
		g.top().spine++
		g.top().nextItem()
	case comma, pg.Token_OR, pg.Token_WHEN, pg.Token_THEN, pg.Token_ELSE:
		l.nextItem()
	case pg.Token_AND:
		if l.betweens == 0 {
			l.nextItem()
		} else {
			l.betweens--
		}
	case pg.Token_BETWEEN:
		l.betweens++
		l.chain++
	default:
		l.chain++
	}
}

// checkDepth refuses tokens whose tree could be too deep, before it is built.
// Lists, and chains of AND or OR, are flat and can have any length.
func checkDepth(tokens []token) error {
	g := make(gauge, 1, 8)
	for i, t := range tokens {
		kind := t.kind
		if t.keyword != pg.KeywordKind_NO_KEYWORD && i > 0 && (tokens[i-1].kind == dot || tokens[i-1].kind == pg.Token_AS) {
			kind = pg.Token_IDENT // Even a reserved word is a mere name here.
		}
		if g.add(kind); len(g)+g.top().depth() > maxDepth {
			return tooDeep().At(int(t.start) + 1)
		}
	}
	for len(g) > 1 {
		g.close()
	}
	if g.top().depth() > maxDepth {
		return tooDeep()
	}
	return nil
}
