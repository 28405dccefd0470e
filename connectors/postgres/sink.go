package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

type sink struct {
	*target
	// opened is the marker at opening, and last where this writer has moved it.
	opened, last uint64
	// stage is nil unless the mode is upsert.
	stage *stage
	// copy is the open batch's COPY, once it has rows.
	copy   *copyStream
	buffer []byte
}

func (s *sink) prepare(ctx context.Context) (err error) {
	// A commit that a crash of the target could undo would leave it behind our log.
	if _, err := s.conn.Exec(ctx, "SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'"); err != nil {
		return err
	}
	if s.opened, err = s.claim(ctx); err != nil {
		return err
	}
	if s.last = s.opened; s.config.Mode == connectors.Upsert {
		s.stage, err = newStage(ctx, s.target)
	}
	return err
}

func (s *sink) LastBatch() uint64 { return s.opened }

func (s *sink) Begin(ctx context.Context, number uint64) (err error) {
	defer pg.Explain(&err)
	var steps pgx.Batch
	steps.Queue("BEGIN")
	s.queueShapeCheck(&steps)
	s.queueAdvance(&steps, s.last, number)
	if s.config.Mode == connectors.Complete {
		// TRUNCATE would block readers, and show an empty table to older snapshots.
		steps.Queue(fmt.Sprintf("DELETE FROM %s", s.table))
	}
	s.last = number
	return s.conn.SendBatch(ctx, &steps).Close()
}

// queueShapeCheck holds the table's definition still, and has the sink reopened
// if it has changed: binary COPY would take one type's bytes for another's.
func (s *sink) queueShapeCheck(steps *pgx.Batch) {
	typeOIDs := make([]uint32, len(s.columns))
	for c, column := range s.columns {
		typeOIDs[c] = column.TypeOID
	}
	steps.Queue(fmt.Sprintf("LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE", s.table))
	steps.Queue(`SELECT count(*) FROM pg_attribute JOIN unnest($1::name[], $2::oid[]) AS ours (attname, atttypid) USING (attname, atttypid)
		WHERE attrelid = $3 AND attrelid = to_regclass($4)`, s.names, typeOIDs, s.table.OID, s.table.String()).QueryRow(func(row pgx.Row) error {
		var unchanged int
		if err := row.Scan(&unchanged); err != nil || unchanged == len(s.columns) {
			return err
		}
		return connectors.Transient(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s in PostgreSQL has changed", s.table))
	})
}

func (s *sink) Write(ctx context.Context, rows *batch.Batch) (err error) {
	defer pg.Explain(&err)
	if s.buffer = s.buffer[:0]; s.copy == nil {
		into := fmt.Sprintf("%s (%s)", s.table, pg.List(s.names, "%s", ", "))
		if s.stage != nil {
			into = stageTable
		}
		s.copy, s.buffer = startCopy(s.conn.PgConn(), into), append(s.buffer, copyHeader...)
	}
	if s.stage != nil {
		s.stage.note(rows)
	}
	s.buffer = appendRows(s.buffer, rows, s.wire, s.stage != nil)
	return s.copy.write(ctx, s.buffer)
}

func (s *sink) Commit(ctx context.Context) (err error) {
	defer pg.Explain(&err)
	if s.copy != nil {
		if err, s.copy = s.copy.finish(ctx), nil; err != nil {
			return err
		}
	}
	merge := ""
	if s.stage != nil {
		merge = s.stage.merge()
	}
	_, err = s.conn.Exec(ctx, merge+"COMMIT")
	return err
}

func (s *sink) Close() error {
	if s.copy != nil {
		s.copy.abandon()
	}
	pg.Close(s.conn)
	return nil
}
