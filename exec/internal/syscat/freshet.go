package syscat

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/planner/catalog"
)

func freshetTables() []*table {
	const schema = catalog.FreshetSchema
	return []*table{
		define(schema, 14001, "queries", infallible(queries)),
		define(schema, 14002, "batches", infallible(batches)),
		define(schema, 14003, "rejects", rejects),
	}
}

// queries lists the queries whose sinks the user may read. An error can quote
// an input row, so it takes the right to read those too.
func queries(env *Env) []QueryStatus {
	var rows []QueryStatus
	for _, status := range env.Runtime.Queries() {
		if !env.seesQuery(status.Name) {
			continue
		}
		if status.Error != "" && !env.seesInputs(status.Name) {
			status.Error = hidden
		}
		status.Error = printable(status.Error)
		rows = append(rows, status)
	}
	return rows
}

func batches(env *Env) []BatchStatus {
	return slices.DeleteFunc(slices.Clone(env.Runtime.Batches()), func(b BatchStatus) bool { return !env.seesQuery(b.Query) })
}

// rejects lists the rejected rows of queries whose inputs the user may read.
func rejects(env *Env) ([]Reject, error) {
	all, err := env.Runtime.Rejects()
	var rows []Reject
	for _, r := range all {
		if env.seesInputs(r.Query) {
			r.Detail, r.Position, r.Raw = printable(r.Detail), printable(r.Position), printable(r.Raw)
			rows = append(rows, r)
		}
	}
	return rows, err
}

// hidden stands for text that the user may not see.
const hidden = "<insufficient privilege>"

func (env *Env) superuser() bool { return env.Catalog.IsSuperuser(env.User) }

func (env *Env) reads(id oid) bool {
	r := env.Catalog.Relation(id)
	return r != nil && env.Catalog.Allowed(env.User, r, catalog.Select) == nil
}

func (env *Env) seesQuery(query string) bool {
	q := env.Catalog.QueryNamed(query)
	return env.superuser() || q != nil && (env.Catalog.Owns(env.User, q.Access) || env.reads(q.Sink))
}

func (env *Env) seesInputs(query string) bool {
	q := env.Catalog.QueryNamed(query)
	return env.superuser() || q != nil && !slices.ContainsFunc(q.Reads, func(id oid) bool { return !env.reads(id) })
}

// printable spells the bytes that a text value cannot hold as \xNN.
func printable(raw string) string {
	if utf8.ValidString(raw) && !strings.ContainsRune(raw, 0) {
		return raw
	}
	var out []byte
	for raw != "" {
		r, size := utf8.DecodeRuneInString(raw)
		if r == 0 || r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\x%02x`, raw[0])
		} else {
			out = append(out, raw[:size]...)
		}
		raw = raw[size:]
	}
	return string(out)
}
