package postgrescdc

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// gatherTime bounds how long whole transactions wait for those behind them.
	gatherTime = 50 * time.Millisecond
	// While only other tables change, the position is saved, and the slot moved, this often.
	idleSaveTime = 5 * time.Second
	// heartbeatTime is how often the server hears from us and is asked to answer.
	heartbeatTime = time.Second
	// recheckTime is how often the table's definition is looked at, besides at each FLUSH.
	recheckTime = 10 * time.Second
)

// follower reads the log.
type follower struct {
	*feed
	decoder
	conn     *pgconn.PgConn
	progress *progress
	// began is the position at the start, which the other goroutines may read.
	began position
	saved time.Time
}

func (f *feed) follow(ctx context.Context) error {
	conn := f.log.PgConn()
	publications := strings.ReplaceAll(pg.Quote(f.publication()), "'", "''")
	err := pglogrepl.StartReplication(ctx, conn, slotName(f.config), pglogrepl.LSN(f.at.LSN), pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", publications)},
	})
	if err != nil {
		return err
	}
	r := &follower{
		feed: f, conn: conn, began: f.at, progress: &progress{conn: conn, reached: f.at.LSN, durable: f.at.LSN},
		decoder: decoder{config: f.config, changes: f.changes, table: f.at.Table, versions: f.at.Columns, end: f.at.LSN},
	}
	group, ctx := errgroup.WithContext(ctx)
	// Closing the socket ends a read, and is cheaper than watching a context for every message.
	defer context.AfterFunc(ctx, func() { _ = conn.Conn().Close() })()
	for _, task := range []func(context.Context) error{r.read, r.serveSyncs, r.progress.beat} {
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			return task(ctx)
		})
	}
	return group.Wait()
}

func (r *follower) read(ctx context.Context) error {
	for urgent := false; ; {
		message, err := r.conn.ReceiveMessage(context.Background())
		switch message := message.(type) {
		case *pgproto3.CopyData:
			var asked bool
			asked, err = r.receive(message.Data)
			urgent = urgent || asked
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = io.EOF // the server is shutting down
		}
		if err == nil && r.inTransaction {
			err = r.stream.Admit(r.feed.changes.TransactionBytes())
		} else if err == nil {
			err, urgent = r.settle(ctx, urgent), false
		}
		if err != nil {
			return err
		}
	}
}

// receive takes in one message, and reports whether the server wants an answer now.
func (r *follower) receive(data []byte) (asked bool, err error) {
	switch {
	case len(data) > 0 && data[0] == pglogrepl.XLogDataByteID:
		if entry, err := pglogrepl.ParseXLogData(data[1:]); err == nil {
			return false, r.decode(entry.WALData)
		}
	case len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		if keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:]); err == nil {
			if !r.inTransaction {
				r.end = max(r.end, lsn(keepalive.ServerWALEnd))
			}
			return keepalive.ReplyRequested, nil
		}
	}
	return false, errMalformed
}

// settle runs between transactions. While one commit syncs, more transactions arrive and
// share the next. A server that is shutting down waits, urgently, for all to be confirmed.
func (r *follower) settle(ctx context.Context, urgent bool) error {
	changes, waited := r.feed.changes, time.Since(r.saved)
	if changes.Empty() {
		// The first commit tells the engine that the feed works again.
		if due := r.saved.IsZero() || r.end > r.at.LSN && (urgent || waited >= idleSaveTime); !due {
			r.progress.advance(r.end, r.at.LSN)
			return nil
		}
	} else if r.conn.Frontend().ReadBufferLen() > 0 && !changes.Full() && waited < gatherTime {
		return nil
	}
	if r.redefined {
		if err := r.checkUnchanged(ctx, r.began); err != nil {
			return err
		}
	}
	if err := r.stream.Commit(ctx, r.take(r.end)); err != nil {
		return err
	}
	r.redefined, r.saved = false, time.Now()
	r.progress.advance(r.end, r.end)
	return r.progress.report(false)
}

// serveSyncs finds where each FLUSH must wait for.
func (r *follower) serveSyncs(ctx context.Context) error {
	for recheck := time.Tick(recheckTime); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-recheck:
			if err := r.checkUnchanged(ctx, r.began); err != nil {
				return err
			}
		case synced := <-r.stream.Syncs():
			if err := r.sync(ctx, synced); err != nil {
				return err
			}
		}
	}
}

func (r *follower) sync(ctx context.Context, synced func()) error {
	end, err := r.endOfLog(ctx)
	if err != nil {
		return err
	}
	if err := r.checkUnchanged(ctx, r.began); err != nil {
		return err
	}
	r.progress.await(end, synced)
	return r.progress.report(true)
}
