package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// A regclass follows a table through a rename or a dump, but not to a new table of the same name.
const markerColumns = `target regclass, identity text, query text NOT NULL, mode text NOT NULL, batch bigint NOT NULL,
	PRIMARY KEY (target, identity)`

// openingLock is the advisory lock that lets one sink at a time create and claim tables.
const openingLock = 0x66726573686574 // "freshet"

type marker struct {
	Identity, Query string
	Mode            connectors.Mode
	Batch           uint64
}

// markers names the table of markers, which is in the target's schema.
func (t *target) markers() string { return pg.Quote(t.table.Schema, "freshet_sink_markers") }

func (t *target) hasMarkers(ctx context.Context) (exists bool, err error) {
	err = t.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", t.markers()).Scan(&exists)
	return exists, err
}

// lastBatch reads this query's marker, with a locking clause, and refuses a table that it cannot go on with.
func (t *target) lastBatch(ctx context.Context, locking string) (last uint64, err error) {
	var markers []marker
	exists, err := t.hasMarkers(ctx)
	if exists {
		markers, err = pg.Collect[marker](ctx, t.conn, "SELECT identity, query, mode, batch FROM "+t.markers()+" WHERE target = $1::oid "+locking, t.table.OID)
	}
	if err != nil {
		return 0, err
	}
	ours := slices.IndexFunc(markers, func(m marker) bool { return m.Identity == t.config.Identity })
	if ours >= 0 {
		last = markers[ours].Batch
	}
	if last < t.config.Written {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s in PostgreSQL does not hold batch %d, which query %q wrote", t.table, t.config.Written, t.config.Query).
			WithDetail("Its marker in %s is missing or older, as when the table is made anew or restored from a backup.", t.markers()).
			WithHint("Point the sink at the table that it wrote, or empty this one and create the query anew.")
	}
	rival := slices.IndexFunc(markers, func(m marker) bool { return m.Mode != connectors.Append || t.config.Mode != connectors.Append })
	if ours < 0 && rival >= 0 {
		return 0, t.checkEmpty(ctx, markers[rival])
	}
	return last, nil
}

// checkEmpty refuses to mix our rows with those of another query. Only appends can share a table.
func (t *target) checkEmpty(ctx context.Context, rival marker) error {
	var filled bool
	if err := t.conn.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s)", t.table)).Scan(&filled); err != nil || !filled {
		return err
	}
	return sqlerr.New(sqlerr.ObjectInUse, "table %s in PostgreSQL holds the output of another query, named %q", t.table, rival.Query).
		WithHint("If that query is gone, empty the table or delete its row from %s, and then run RESUME QUERY.", t.markers())
}

// claim creates what is missing, and returns the last batch once any transaction
// that an earlier writer left in doubt has ended.
func (t *target) claim(ctx context.Context) (last uint64, err error) {
	if _, err := t.conn.Exec(ctx, fmt.Sprintf("BEGIN; SET LOCAL lock_timeout = '10s'; SELECT pg_advisory_xact_lock(%d)", openingLock)); err != nil {
		return 0, err
	}
	if t.table.OID == 0 {
		if err := t.createTable(ctx); err != nil {
			return 0, err
		}
	}
	if last, err = t.lastBatch(ctx, "FOR UPDATE"); err != nil {
		return 0, err
	}
	// Even with IF NOT EXISTS, creating takes a privilege that a writer may lack.
	exists, err := t.hasMarkers(ctx)
	if err == nil && !exists {
		_, err = t.conn.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", t.markers(), markerColumns))
	}
	if err != nil {
		return 0, err
	}
	var steps pgx.Batch
	steps.Queue("DELETE FROM "+t.markers()+" WHERE target = $1::oid AND identity <> $2 AND (mode <> 'append' OR $3 <> 'append')",
		t.table.OID, t.config.Identity, t.config.Mode)
	steps.Queue("INSERT INTO "+t.markers()+" VALUES ($1::oid, $2, $3, $4, 0) ON CONFLICT DO NOTHING",
		t.table.OID, t.config.Identity, t.config.Query, t.config.Mode)
	steps.Queue("COMMIT")
	return last, t.conn.SendBatch(ctx, &steps).Close()
}

// queueAdvance moves the marker, in a batch's transaction, if it is where this writer left it.
func (t *target) queueAdvance(steps *pgx.Batch, from, to uint64) {
	steps.Queue("WITH moved AS (UPDATE "+t.markers()+" SET batch = $1 WHERE target = $2::oid AND identity = $3 AND batch = $4 RETURNING 1) SELECT count(*) FROM moved",
		to, t.table.OID, t.config.Identity, from).QueryRow(func(row pgx.Row) error {
		var moved int
		if err := row.Scan(&moved); err != nil || moved == 1 {
			return err
		}
		return sqlerr.New(sqlerr.ObjectInUse, "another writer has taken over table %s in PostgreSQL", t.table).
			WithDetail("The marker of query %q in %s is no longer at batch %d.", t.config.Query, t.markers(), from).
			WithHint("Look for a second server that runs on a copy of this one's data, or another query that writes the table.")
	})
}
