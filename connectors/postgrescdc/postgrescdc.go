// Package postgrescdc keeps a stream equal to a PostgreSQL table, by logical replication.
//
// A stream has one replication slot. Creating the slot yields a snapshot, in which
// the table is read, and the point in the server's log at which that snapshot ends.
// From there on each commit to the stream holds whole source transactions and the
// point after the last of them. The slot is told only of points that are durable
// here, so after any crash the log from the stream's position is still there.
package postgrescdc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/cdc"
	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	publicationOption = "publication"
	generationOption  = "generation"
)

// Connector returns the postgres_cdc connector.
func Connector() connectors.Connector {
	options := slices.Concat(pg.Options, []connectors.Option{{Name: publicationOption}, {Name: generationOption, Default: "1"}})
	return connectors.Connector{Name: "postgres_cdc", Feed: &connectors.FeedSpec{
		Spec: connectors.Spec{Options: options, Check: check},
		Run:  run,
		Drop: drop,
	}}
}

func check(ctx context.Context, config connectors.Config) (err error) {
	defer pg.Explain(&err)
	if len(config.Key) == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a postgres_cdc stream needs a primary key").WithHint("Declare the table's PRIMARY KEY in the stream.")
	}
	s, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer s.close()
	table, _, err := s.describe(ctx)
	if err != nil {
		return err
	}
	return s.checkAccess(ctx, table)
}

// feed is one attempt to follow the table.
type feed struct {
	*source
	stream  connectors.FeedWriter
	changes *cdc.Changes
	// at is the stream's durable position.
	at position
}

func run(ctx context.Context, config connectors.Config, saved json.RawMessage, stream connectors.FeedWriter) (err error) {
	defer pg.Explain(&err)
	f := &feed{stream: stream, changes: cdc.NewChanges(config.Columns)}
	if saved != nil {
		if err := json.Unmarshal(saved, &f.at); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the stream's position cannot be read: %v", err)
		}
	}
	if f.source, err = connect(ctx, config); err != nil {
		return err
	}
	defer f.close()
	if err := f.lockSlot(ctx); err != nil {
		return err
	}
	if f.at.resumable(config) {
		err = f.checkSlot(ctx, f.at)
	} else {
		err = f.snapshot(ctx)
	}
	if err != nil {
		return err
	}
	return f.follow(ctx)
}

// take returns the changes gathered, which bring the stream to a point in the log.
func (f *feed) take(point lsn) connectors.FeedChange {
	f.at.LSN = point
	encoded, _ := json.Marshal(f.at) // it holds nothing that JSON cannot
	return f.changes.Take(encoded)
}

func drop(ctx context.Context, config connectors.Config) error {
	name := slotName(config)
	err := dropSlotAndPublication(ctx, config)
	if pg.Explain(&err); err != nil {
		return fmt.Errorf("%w; its slot keeps PostgreSQL's log from being freed until you run there: SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION IF EXISTS %[2]s", err, name)
	}
	return nil
}
