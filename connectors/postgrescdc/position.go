package postgrescdc

import (
	"github.com/jackc/pglogrepl"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// lsn is a point in the server's log, written as PostgreSQL writes it.
type lsn pglogrepl.LSN

func (l lsn) String() string { return pglogrepl.LSN(l).String() }

func (l lsn) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

func (l *lsn) UnmarshalText(text []byte) error { return l.Scan(string(text)) }

func (l *lsn) Scan(text any) error { return (*pglogrepl.LSN)(l).Scan(text) }

// position is how far the stream has come, and what it was following.
type position struct {
	// LSN is 0 until the snapshot is complete.
	LSN        lsn    `json:"lsn"`
	Generation string `json:"generation"`
	System     string `json:"system"`
	Table      uint32 `json:"table"`
	// Columns are the table's at the snapshot, in the stream's order.
	Columns []columnVersion `json:"columns"`
}

// columnVersion changes when a column is retyped, or dropped and added again. Either
// can change every row's value without a word in the log.
type columnVersion struct {
	Number int16  `json:"number"`
	Type   uint32 `json:"type"`
	Typmod int32  `json:"typmod"`
}

// resumable reports whether the log can take the stream on from here. The rows
// that it holds lack any column added to it since the snapshot.
func (p position) resumable(config connectors.Config) bool {
	return p.LSN != 0 && p.Generation == config.Options[generationOption] && len(p.Columns) == len(config.Columns)
}

// broken returns the error for a stream that only a new snapshot can mend.
func broken(config connectors.Config, format string, args ...any) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...).
		WithHint("To read the table afresh, give the stream a new generation: ALTER STREAM %s SET (%s = '..'). It is now '%s'.",
			config.Name, generationOption, config.Options[generationOption])
}

func columnChanged(config connectors.Config, c int) error {
	return broken(config, "column %q was dropped, renamed or retyped in PostgreSQL", config.Columns[c].Name)
}
