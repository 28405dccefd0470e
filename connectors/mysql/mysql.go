// Package mysql keeps a stream equal to a table in MySQL or MariaDB.
//
// A stream's position is a set of GTIDs and the table's description at that
// point. The table is copied in key order from a snapshot whose GTIDs are known,
// and the binary log is followed from there, whole transactions to a commit.
//
// Each commit of the copy records its last key. After a crash a new snapshot is
// opened, the log is applied up to that snapshot's GTIDs, and the copy goes on
// from the key. A row that both deliver has the same values both times, so no
// row is withdrawn, repeated or taken back to an older version.
package mysql

import (
	"context"
	"encoding/json"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/cdc"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	urlOption        = "url"
	tableOption      = "table"
	generationOption = "generation"
	cascadesOption   = "cascades"
)

// Connector returns the mysql_cdc connector.
func Connector() connectors.Connector {
	options := []connectors.Option{
		{Name: urlOption, Required: true, Sensitive: true},
		{Name: tableOption, Required: true},
		{Name: generationOption, Default: "1"},
		{Name: cascadesOption, Default: "refuse", Values: []string{"refuse", "ignore"}},
	}
	return connectors.Connector{Name: "mysql_cdc", Feed: &connectors.FeedSpec{Spec: connectors.Spec{Options: options, Check: check}, Run: run}}
}

// feed is one attempt to follow the table.
type feed struct {
	*source
	stream  connectors.FeedWriter
	changes *cdc.Changes
	// at is where the stream will be once changes is committed.
	at position
}

func run(ctx context.Context, config connectors.Config, saved json.RawMessage, stream connectors.FeedWriter) (err error) {
	defer explain(&err)
	defer sqlerr.Recover(&err)
	f := &feed{stream: stream, changes: cdc.NewChanges(config.Columns)}
	if f.source, err = openSource(ctx, config); err != nil {
		return err
	}
	defer f.close()
	if err := f.resume(ctx, saved); err != nil {
		return err
	}
	if f.at.Copy != nil {
		if err := f.copyTable(ctx); err != nil {
			return err
		}
	}
	return f.follow(ctx, nil)
}

func (f *feed) commit(ctx context.Context) error { return f.stream.Commit(ctx, f.take()) }
