// Package catalog describes what a server holds: relations, queries and the
// objects around them. Objects are plain data, stored as JSON, and never changed
// once they are in a Catalog.
package catalog

import (
	"time"

	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// ID identifies an object for life, and is its OID in pg_catalog.
type ID = plan.RelationID

// Kind is what sort of relation a Relation is.
type Kind string

// The kinds of relation.
const (
	Stream           Kind = "stream"
	Table            Kind = "table"
	Sink             Kind = "sink"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	// System relations are computed when read, and only one-off statements read them.
	System Kind = "system"
)

// Column is a column of a relation.
type Column struct {
	types.Column
	// Default has the column's type and reads no columns; nil is NULL.
	Default *plan.Expr `json:"default,omitempty"`
	// Missing is what rows from before ADD COLUMN hold; nil is NULL.
	Missing *types.Value `json:"missing,omitempty"`
}

// Watermark is a stream's event time and how it moves.
type Watermark struct {
	Column      int           `json:"column"`
	Delay       time.Duration `json:"delay"`
	MaxFuture   time.Duration `json:"max_future"`
	IdleTimeout time.Duration `json:"idle_timeout,omitempty"`
}

// Option is a connector option's text, or the secret that holds it.
type Option struct {
	Value  string `json:"value,omitempty"`
	Secret ID     `json:"secret,omitempty"`
}

// Relation is anything that a FROM clause or an INSERT can name.
type Relation struct {
	ID      ID       `json:"id"`
	Schema  string   `json:"schema"`
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	Columns []Column `json:"columns"`
	// Hidden are a connector's extra columns, which * leaves out.
	Hidden []types.Column `json:"hidden,omitempty"`
	// Key is the primary key. A materialized view of one row has Mode Upsert and an empty key.
	Key []int `json:"key,omitempty"`
	// Checks are the table's CHECK constraints.
	Checks []Check `json:"checks,omitempty"`
	// Unique are the table's UNIQUE constraints and unique indexes.
	Unique []Unique `json:"unique,omitempty"`
	// Mode is how the contents change: Append for a stream with no key, Upsert
	// with one, Multiset for a table with none, and a sink's declared mode.
	Mode      plan.Mode  `json:"mode,omitempty"`
	Watermark *Watermark `json:"watermark,omitempty"`
	// Times are the event-time columns that a stored sink inherits from its queries.
	Times []int `json:"times,omitempty"`

	// Connector is empty for a relation stored in the server.
	Connector string `json:"connector,omitempty"`
	// Mirrored marks a connector stream whose rows are copied into the server.
	Mirrored bool `json:"mirrored,omitempty"`
	// Options are the connector's own.
	Options map[string]Option `json:"options,omitempty"`
	Bounded bool              `json:"bounded,omitempty"`
	// Retention is how long rows are kept; 0 is for ever.
	Retention time.Duration `json:"retention,omitempty"`
	// MaxRetained is the most bytes kept for a query that is behind; 0 is no limit.
	MaxRetained int64 `json:"max_retained,omitempty"`

	// View is a view's bound SELECT, before rewrites.
	View *plan.Node `json:"view,omitempty"`
	// Definition is the text of a view's or materialized view's SELECT.
	Definition string `json:"definition,omitempty"`
}

// Check is a boolean expression over a table's columns that no row makes false.
type Check struct {
	Name string     `json:"name"`
	Expr *plan.Expr `json:"expr"`
}

// Unique names columns in which no two rows agree, unless one has a NULL there.
type Unique struct {
	Name    string `json:"name"`
	Columns []int  `json:"columns"`
}

// Query is a continuous query.
type Query struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// Identity is random, and marks the query's output in outside systems.
	Identity   string       `json:"identity"`
	Sink       ID           `json:"sink"`
	Plan       *plan.Query  `json:"plan"`
	Definition string       `json:"definition"`
	Options    QueryOptions `json:"options"`
	Paused     bool         `json:"paused,omitempty"`
}

// QueryOptions are a query's options and the settings frozen at its creation.
type QueryOptions struct {
	Trigger time.Duration `json:"trigger,omitempty"`
	// StartLatest or StartAt moves the start on from the earliest rows.
	StartLatest bool      `json:"start_latest,omitempty"`
	StartAt     time.Time `json:"start_at,omitzero"`
	// StateTTL is 0 when unset and negative for 'forever'.
	StateTTL    time.Duration `json:"state_ttl,omitempty"`
	FailOnError bool          `json:"fail_on_error,omitempty"`
	KeepBatches int           `json:"keep_batches"`
	KeepFor     time.Duration `json:"keep_for"`
	TimeZone    string        `json:"time_zone"`
}
