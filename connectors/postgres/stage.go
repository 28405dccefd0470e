package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/exec/batch"
)

const (
	stageTable  = "pg_temp.freshet_stage"
	deletedFlag = "freshet_deleted"
)

// stage is the temporary table through which a batch of upserts and deletes passes.
//
// ON CONFLICT and = do not match NULLs, and IS NOT DISTINCT FROM can use no index.
// So the keys that hold NULLs are merged apart, once for each pattern of them.
type stage struct {
	*target
	// values names the columns outside the key.
	values []string
	// deletes says that the batch has some.
	deletes bool
	// patterns has, for each kind of key with a NULL in it, a byte for each key column: 1 if NULL.
	patterns map[string]bool
}

func newStage(ctx context.Context, t *target) (*stage, error) {
	s := &stage{target: t, patterns: map[string]bool{}}
	var columns string
	for _, column := range t.columns {
		columns += pg.Quote(column.Name) + " " + column.TypeName + ", "
		if !slices.Contains(t.key, column.Name) {
			s.values = append(s.values, column.Name)
		}
	}
	_, err := t.conn.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s%s boolean) ON COMMIT DELETE ROWS", stageTable, columns, deletedFlag))
	return s, err
}

// note learns which statements the rows will need.
func (s *stage) note(rows *batch.Batch) {
	s.deletes = s.deletes || slices.ContainsFunc(rows.Counts, func(count int64) bool { return count < 0 })
	key := rows.Pick(s.config.Key)
	if !slices.ContainsFunc(key, func(v *batch.Vector) bool { return len(v.Nulls) > 0 }) {
		return
	}
	pattern := make([]byte, len(key))
	for i := range rows.N {
		for k, v := range key {
			if pattern[k] = 0; v.IsNull(i) {
				pattern[k] = 1
			}
		}
		if slices.Contains(pattern, 1) && !s.patterns[string(pattern)] {
			s.patterns[string(pattern)] = true
		}
	}
}

// merge returns the statements that apply the batch, each with its semicolon, and forgets the batch.
func (s *stage) merge() string {
	var sql strings.Builder
	add := func(format string, args ...any) { _, _ = fmt.Fprintf(&sql, format+";\n", args...) }
	withNulls, plain := slices.Sorted(maps.Keys(s.patterns)), strings.Repeat("\x00", len(s.key))
	if s.deletes || len(withNulls) > 0 {
		// Told how few rows there are, the planner probes the table's index instead of scanning it.
		add("ANALYZE %s (%s, %s)", stageTable, pg.List(s.key, "%s", ", "), deletedFlag)
	}
	if s.deletes {
		for _, pattern := range append(withNulls, plain) {
			add("DELETE FROM %s t USING %s s WHERE s.%s AND %s AND %s", s.table, stageTable, deletedFlag, s.selects(pattern), s.matches(pattern))
		}
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s s WHERE NOT s.%s", s.table, pg.List(s.names, "%s", ", "), stageTable, deletedFlag)
	for _, pattern := range withNulls {
		if len(s.values) > 0 {
			add("UPDATE %s t SET %s FROM %s s WHERE NOT s.%s AND %s AND %s",
				s.table, pg.List(s.values, "%s = s.%[1]s", ", "), stageTable, deletedFlag, s.selects(pattern), s.matches(pattern))
		}
		add("%s AND %s AND NOT EXISTS (SELECT FROM %s t WHERE %s)", insert, s.selects(pattern), s.table, s.matches(pattern))
	}
	action := "NOTHING"
	if len(s.values) > 0 {
		action = "UPDATE SET " + pg.List(s.values, "%s = excluded.%[1]s", ", ")
	}
	add("%s AND %s ON CONFLICT (%s) DO %s", insert, s.selects(plain), pg.List(s.key, "%s", ", "), action)
	s.deletes = false
	clear(s.patterns)
	return sql.String()
}

// selects is the condition that a staged row's key has a pattern.
func (s *stage) selects(pattern string) string {
	return s.condition(pattern, "s.%s IS NOT NULL", "s.%s IS NULL")
}

// matches is the condition that the table's row has the key of a staged row with a pattern.
func (s *stage) matches(pattern string) string {
	return s.condition(pattern, "t.%s = s.%[1]s", "t.%s IS NULL")
}

func (s *stage) condition(pattern string, formats ...string) string {
	terms := make([]string, len(s.key))
	for k, name := range s.key {
		terms[k] = fmt.Sprintf(formats[pattern[k]], pg.Quote(name))
	}
	return strings.Join(terms, " AND ")
}
