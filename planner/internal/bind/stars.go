package bind

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
	"github.com/freshet-sql/freshet/sql/ast"
)

// Stars returns the dotted names of the columns that each star in a select list of q stands for.
// A star has none if a column cannot be named, as when two have one name.
func Stars(env Env, q *ast.Query) (map[ast.Pos][][]string, error) {
	return run(env, func(b *binder) map[ast.Pos][][]string {
		b.stars = map[ast.Pos][][]string{}
		b.storedQuery(q)
		return b.stars
	})
}

func (s *scope) spell(star *ast.Star) (names [][]string) {
	for _, r := range s.expand(star) {
		qualifier, among := star.Qualifier, s.columns
		if len(qualifier) == 0 && len(s.tables) > 1 {
			qualifier = s.qualifierOf(r.column)
		}
		if len(qualifier) > 0 {
			t, _ := s.mustFindTable(qualifier, star.Position())
			among = t.columns
		}
		if namesakes, _ := algebra.Split(among, func(c column) bool { return c.name == r.name }); len(namesakes) != 1 {
			return nil
		}
		names = append(names, append(slices.Clip(qualifier), r.name))
	}
	return names
}

// qualifierOf names the table that a column comes from. One that USING merged may have none.
func (s *scope) qualifierOf(c column) []string {
	for _, t := range s.tables {
		if own, ok := t.columnAt(c.index); !ok || own.name != c.name || t.name == "" {
			continue
		}
		if slices.ContainsFunc(s.tables, func(other table) bool { return other.name == t.name && other.schema != t.schema }) {
			return []string{t.schema, t.name}
		}
		return []string{t.name}
	}
	return nil
}
