package mysql

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	vitess "github.com/dolthub/vitess/go/mysql"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// snapshot is a transaction that sees the table exactly as it was after a known set of others.
type snapshot struct {
	*conn
	gtids vitess.GTIDSet
	table *description
}

func (s *source) openSnapshot(ctx context.Context) (_ *snapshot, err error) {
	snap := &snapshot{}
	if snap.conn, err = dial(ctx, s.params); err != nil {
		return nil, err
	}
	if err := s.begin(ctx, snap); err != nil {
		snap.close()
		return nil, err
	}
	return snap, nil
}

func (s *source) begin(ctx context.Context, snap *snapshot) error {
	before, err := s.describe(snap.conn)
	if err != nil {
		return err
	}
	start := func() (err error) {
		err = snap.exec("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
		if err == nil && s.dialect.MariaDB {
			snap.gtids, err = s.snapshotGTIDs(snap.conn)
		} else if err == nil {
			snap.gtids, err = s.executed(ctx)
		}
		return err
	}
	if s.dialect.MariaDB {
		err = start()
	} else {
		err = s.whileLocked(start)
	}
	if err != nil {
		return err
	}
	// Descriptions are not part of a snapshot, but one that is the same on both sides of it is the snapshot's.
	if snap.table, err = s.describe(snap.conn); err == nil && !reflect.DeepEqual(before, snap.table) {
		return errors.New("the table was altered as its snapshot began")
	}
	return err
}

// snapshotGTIDs asks MariaDB where in its log the connection's snapshot is.
func (s *source) snapshotGTIDs(c *conn) (vitess.GTIDSet, error) {
	status, err := c.variables("SHOW STATUS LIKE 'binlog_snapshot_%'")
	if err != nil {
		return nil, err
	}
	row, err := c.row(fmt.Sprintf("SELECT gtids, gtids IS NULL FROM (SELECT BINLOG_GTID_POS(%s, %s) gtids) place",
		literal(status["binlog_snapshot_file"]), literal(status["binlog_snapshot_position"])))
	if err != nil {
		return nil, err
	} else if row[1] != "0" {
		return nil, errors.New("the snapshot's place in the binary log was purged")
	}
	return s.parseGTIDs(row[0])
}

// whileLocked keeps writers from the table during a short call. MySQL has no other way to tie a
// snapshot to GTIDs. Writers queue behind the request, so it gives up after a second.
func (s *source) whileLocked(call func() error) error {
	locker := s.control
	if err := locker.exec("SET lock_wait_timeout = 1", "LOCK TABLES "+s.name.Quoted()+" READ"); err != nil {
		return s.needs(err, "LOCK TABLES", schema.Quote(s.name.Database)+".*")
	}
	if err := call(); err != nil {
		return err
	}
	return locker.exec("UNLOCK TABLES", "SET lock_wait_timeout = DEFAULT")
}

// copyTable copies the rows that the stream does not have yet.
func (f *feed) copyTable(ctx context.Context) error {
	snap, err := f.openSnapshot(ctx)
	if errorNumber(err) == lockTimeout {
		return connectors.Transient(sqlerr.New(sqlerr.LockNotAvailable, "the snapshot is waiting for the open transactions on source table %s to end", f.name))
	} else if err != nil {
		return err
	}
	defer snap.close()
	if f.at.Table != nil {
		if err := f.follow(ctx, snap.gtids); err != nil {
			return err
		}
		if err := f.at.Table.Adopt(snap.table.Table); err != nil {
			return err
		}
	}
	if err := f.checkTable(snap.table); err != nil {
		return err
	}
	f.at.Table, f.at.applied = snap.table.Table, snap.gtids
	return f.copyRows(ctx, snap)
}
