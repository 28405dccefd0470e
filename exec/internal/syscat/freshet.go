package syscat

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/planner/catalog"
)

func freshetTables() []*table {
	const schema = catalog.FreshetSchema
	return []*table{
		define(schema, 14001, "queries", infallible(queries)),
		define(schema, 14002, "batches", batches),
		define(schema, 14003, "rejects", rejects),
		define(schema, 14004, "streams", infallible(streams)),
		define(schema, 14005, "sinks", infallible(sinks)),
		define(schema, 14006, "secrets", infallible(secrets)),
		define(schema, 14007, "operators", infallible(queryOperators)),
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

func batches(env *Env) ([]BatchStatus, error) {
	all, err := env.Runtime.Batches()
	return slices.DeleteFunc(slices.Clone(all), func(b BatchStatus) bool { return !env.seesQuery(b.Query) }), err
}

func queryOperators(env *Env) []OperatorStatus {
	return slices.DeleteFunc(env.Runtime.Operators(), func(o OperatorStatus) bool { return !env.seesQuery(o.Query) })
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

type stream struct {
	Schema, Name, Owner       string
	Connector                 string `sql:"null"`
	PrimaryKey                []string
	EventTime                 string        `sql:"null"`
	Retention                 time.Duration `sql:"null"`
	Status, Error, WaitingFor string        `sql:"null"`
}

func streams(env *Env) (rows []stream) {
	for _, r := range env.usableRelations() {
		if r.Kind != catalog.Stream {
			continue
		}
		var feed FeedStatus
		if r.Mirrored {
			feed = env.Runtime.Feed(r.ID)
		}
		// An error can quote a row.
		if feed.Error != "" && !env.reads(r.ID) {
			feed.Error = hidden
		}
		row := stream{r.Schema, r.Name, env.roleName(r.Owner), r.Connector, r.ColumnNames(r.Key), "", r.Retention,
			feed.Status, printable(feed.Error), feed.WaitingFor}
		if r.Watermark != nil {
			row.EventTime = r.Columns[r.Watermark.Column].Name
		}
		rows = append(rows, row)
	}
	return rows
}

type sink struct {
	Schema, Name, Owner, Kind, Mode string
	Connector                       string `sql:"null"`
	PrimaryKey, EventTimes          []string
	Retention                       time.Duration `sql:"null"`
}

func sinks(env *Env) (rows []sink) {
	for _, r := range env.usableRelations() {
		if r.Kind == catalog.Sink || r.Kind == catalog.MaterializedView {
			rows = append(rows, sink{r.Schema, r.Name, env.roleName(r.Owner), string(r.Kind), string(r.Mode), r.Connector,
				r.ColumnNames(r.Key), r.ColumnNames(r.Times), r.Retention})
		}
	}
	return rows
}

type secret struct{ Name, Owner string }

func secrets(env *Env) (rows []secret) {
	for _, s := range env.Catalog.Secrets() {
		if env.Catalog.Owns(env.User, s.Access) {
			rows = append(rows, secret{s.Name, env.roleName(s.Owner)})
		}
	}
	return rows
}

// usableRelations returns the relations on which the user has any privilege.
func (env *Env) usableRelations() []*catalog.Relation {
	return slices.DeleteFunc(env.Catalog.Relations(), func(r *catalog.Relation) bool {
		return !env.holdsAny(env.User, r, catalog.RelationPrivileges)
	})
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
