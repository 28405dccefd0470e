package mysql

import (
	"context"
	"encoding/json"

	vitess "github.com/dolthub/vitess/go/mysql"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// position is what is stored with each commit.
type position struct {
	Generation string `json:"generation"`
	// GTIDs is the text of applied, the source's transactions that the stream holds.
	GTIDs   string `json:"gtids"`
	applied vitess.GTIDSet
	// Table is nil until the first snapshot.
	Table *schema.Table `json:"table"`
	// Copy is nil once the table has been copied.
	Copy *copyProgress `json:"copy,omitempty"`
}

type copyProgress struct {
	Rows int64 `json:"rows"`
	// After is the primary key of the last row copied, as the server sent it.
	After [][]byte `json:"after"`
}

// resume decides where to go on from, given what was saved.
func (f *feed) resume(ctx context.Context, saved json.RawMessage) (err error) {
	if saved != nil {
		if err := json.Unmarshal(saved, &f.at); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the stream's position cannot be read: %v", err)
		}
	}
	generation := f.config.Options[generationOption]
	if t := f.at.Table; t == nil || f.at.Generation != generation || !f.dialect.Same(t.String(), f.name.String()) {
		f.at = position{Generation: generation, Copy: &copyProgress{}}
		f.changes.StartAnew()
		return nil
	}
	if len(f.at.Table.Read) < len(f.config.Columns) { // the rows are copied again, for the new columns' sake
		f.at.Copy = &copyProgress{}
	}
	if f.at.applied, err = f.parseGTIDs(f.at.GTIDs); err != nil {
		return err
	}
	executed, err := f.executed(ctx)
	if err == nil && !executed.Contains(f.at.applied) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the source lacks transactions that stream %q has read", f.config.Name).
			WithDetail("The stream is at %q and the source at %q: it is another server, or was reset or restored.", f.at.applied, executed).
			WithHint(schema.RecopyHint)
	}
	return err
}

// take returns the changes gathered, with the position that they lead to.
func (f *feed) take() connectors.FeedChange {
	f.at.GTIDs = f.at.applied.String()
	encoded, _ := json.Marshal(f.at) // it holds nothing that JSON cannot
	return f.changes.Take(encoded)
}
