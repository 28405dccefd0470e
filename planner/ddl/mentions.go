package ddl

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"

	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/parser"
)

// mention is one part, counted from 0, of the dotted name at a position in a text.
type mention struct {
	pos  ast.Pos
	part int
}

// namePart matches an identifier, and the dot that may follow it.
var namePart = regexp.MustCompile(`^("(?:[^"]|"")*"|[\w$[:^ascii:]]*)(?:\s*\.\s*)?`)

// rewrite replaces each mention with another name, and leaves the rest of the text alone.
func rewrite(text string, mentions []mention, name string) string {
	slices.SortFunc(mentions, func(a, b mention) int { return cmp.Compare(b.pos, a.pos) })
	for _, m := range slices.Compact(mentions) {
		start := m.pos.Position() - 1
		for range m.part {
			start += len(namePart.FindString(text[start:]))
		}
		end := start + len(namePart.FindStringSubmatch(text[start:])[1])
		text = text[:start] + parser.QuoteIdentifier(name) + text[end:]
	}
	return text
}

// walk visits a pointer to every struct in a syntax tree. Renaming is rare
// enough to do without a visitor for each kind of node.
func walk(root any, visit func(node any)) {
	seen := map[any]bool{}
	var descend func(reflect.Value)
	descend = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			descend(v.Elem())
		case reflect.Slice:
			for i := range v.Len() {
				descend(v.Index(i))
			}
		case reflect.Struct:
			node := v.Addr().Interface()
			if seen[node] {
				return
			}
			seen[node] = true
			visit(node)
			for i := range v.NumField() {
				descend(v.Field(i))
			}
		}
	}
	descend(reflect.ValueOf(root))
}
