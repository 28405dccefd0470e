package postgrescdc

import (
	"context"
	"fmt"

	"github.com/jackc/pglogrepl"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// snapshot replaces the stream's rows with the table's. A snapshot ends with its
// connection, so one that is cut short starts again with a new slot.
func (f *feed) snapshot(ctx context.Context) error {
	defer f.stream.Report("")
	table, versions, err := f.describe(ctx)
	if err != nil {
		return err
	}
	if err := f.checkAccess(ctx, table); err != nil {
		return err
	}
	system, err := pglogrepl.IdentifySystem(ctx, f.log.PgConn())
	if err != nil {
		return err
	}
	f.at = position{Generation: f.config.Options[generationOption], System: system.SystemID, Table: table.OID, Columns: versions}
	// The old position must not outlive its slot.
	if err := f.stream.Commit(ctx, f.take(0)); err != nil {
		return err
	}
	f.stream.Report("creating a replication slot, which waits for the transactions that are open in PostgreSQL")
	start, err := f.createSlot(ctx, table)
	if err != nil {
		return err
	}
	estimate, err := f.holdTable(ctx, table)
	if err != nil {
		return err
	}
	f.changes.StartAnew()
	if err := f.copyRows(ctx, table, estimate); err != nil {
		return err
	}
	if _, err := f.log.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	return f.stream.Commit(ctx, f.take(start))
}

// relation names the table's own rows: those of its partitions, but not of tables that inherit from it.
func relation(table *pg.Table) string {
	if table.Partitioned {
		return table.String()
	}
	return "ONLY " + table.String()
}

// holdTable locks the table's definition and guesses at its rows. A table that
// was rewritten since the snapshot began would look empty in it.
func (f *feed) holdTable(ctx context.Context, table *pg.Table) (estimate int64, err error) {
	if _, err := f.log.Exec(ctx, fmt.Sprintf("SELECT FROM %s LIMIT 0", relation(table))); err != nil {
		return 0, err
	}
	var rewritten bool
	err = f.log.QueryRow(ctx, fmt.Sprintf(`SELECT coalesce(bool_or(relfilenode IS DISTINCT FROM pg_relation_filenode(oid)), false), coalesce(sum(greatest(reltuples, 0)), 0)::bigint
		FROM pg_class WHERE relkind = 'r' AND (oid = %d OR oid IN (SELECT relid FROM pg_partition_tree(%[1]d)))`, table.OID)).Scan(&rewritten, &estimate)
	if err == nil && rewritten {
		err = connectors.Transient(sqlerr.New(sqlerr.SerializationFailure, "table %s in PostgreSQL was rewritten as its snapshot began", table))
	}
	return estimate, err
}

// copyRows commits all but the last few rows, one piece while it reads the next.
func (f *feed) copyRows(ctx context.Context, table *pg.Table, estimate int64) error {
	pieces := make(chan connectors.FeedChange)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer sqlerr.Recover(&err)
		for piece := range pieces {
			if err := f.stream.Commit(ctx, piece); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() (err error) {
		defer close(pieces)
		defer sqlerr.Recover(&err)
		return f.readRows(ctx, table, estimate, pieces)
	})
	return group.Wait()
}

func (f *feed) readRows(ctx context.Context, table *pg.Table, estimate int64, pieces chan<- connectors.FeedChange) error {
	report := func(read int64) {
		f.stream.Report(fmt.Sprintf("reading a snapshot of %s: %d of about %d rows", table, read, max(read, estimate)))
	}
	report(0)
	results := f.log.PgConn().Exec(ctx, fmt.Sprintf("SELECT %s FROM %s", pg.List(f.names, "%s", ", "), relation(table)))
	for read := int64(1); results.NextResult(); {
		for rows := results.ResultReader(); rows.NextRow(); read++ {
			for c, text := range rows.Values() {
				if err := appendText(f.changes.Columns[c], f.config.Columns[c], text); err != nil {
					return err
				}
			}
			if f.changes.EndRow(1); !f.changes.Full() {
				continue
			}
			select {
			case pieces <- f.take(0):
				report(read)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return results.Close()
}
