package mysql

import (
	"context"
	"slices"
	"strings"

	vitess "github.com/dolthub/vitess/go/mysql"

	"github.com/freshet-sql/freshet/connectors/internal/cdc"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/binlog"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// follower applies the binary log to the stream. It is the parser's handler.
type follower struct {
	*feed
	// ctx is that of the call to follow, for the handler's methods.
	ctx context.Context
	// rows is nil after the table's description has changed.
	rows *rowWriter
	// begun and savepoints count the rows gathered before points in the open transaction.
	begun      int
	savepoints map[string]int
	// moved says that the position is ahead of the stored one, and due that this alone is worth a commit.
	moved, due bool
	// held counts the bytes of log read since the oldest change that is not committed.
	held    int
	flushes []flush
}

// flush is a FLUSH that waits for the transactions that the source had at its call.
type flush struct {
	until vitess.GTIDSet
	done  func()
}

// follow applies the log until it has reached a set of transactions, or with nil for ever.
func (f *feed) follow(ctx context.Context, until vitess.GTIDSet) error {
	log, err := f.openLog(ctx, f.at.applied)
	if err != nil {
		return err
	}
	defer log.close()
	syncs, activity := f.stream.Syncs(), ""
	if until != nil {
		syncs, activity = nil, "catching up with the binary log, to go on with a snapshot"
	}
	f.stream.Report(activity)
	w := &follower{feed: f, ctx: ctx, savepoints: map[string]int{}}
	for parser := binlog.NewParser(w); err == nil; {
		if !parser.InTransaction() {
			if until != nil && f.at.applied.Contains(until) {
				return nil
			}
			if err := w.settle(len(log.events) == 0); err != nil {
				return err
			}
		}
		select {
		case event, open := <-log.events:
			if !open {
				return log.err
			} else if event != nil {
				w.held += len(event.Bytes())
				err = parser.Parse(event)
			}
		case done := <-syncs:
			var now vitess.GTIDSet
			now, err = f.executed(ctx)
			w.flushes = append(w.flushes, flush{now, done})
		}
	}
	return err
}

// settle runs between transactions. It commits when no more of the log is at
// hand, so the transactions that arrive during one commit share the next.
func (w *follower) settle(idle bool) error {
	reached := 0
	for reached < len(w.flushes) && w.at.applied.Contains(w.flushes[reached].until) {
		reached++
	}
	if w.changes.Empty() {
		w.held = 0
	}
	if w.moved && (w.due || reached > 0 || !w.changes.Empty() && (idle || w.held >= cdc.CommitBytes || w.changes.Full())) {
		if err := w.commit(w.ctx); err != nil {
			return err
		}
		w.moved, w.begun = false, 0
	}
	for _, flush := range w.flushes[:reached] {
		flush.done()
	}
	w.flushes, w.due = slices.Delete(w.flushes, 0, reached), false
	return nil
}

// Rotate stores the position of even a quiet table, so that the files before can be purged.
func (w *follower) Rotate() { w.due = true }

func (w *follower) Follows(database, table []byte) bool {
	return w.dialect.Same(string(table), w.name.Name) && w.dialect.Same(string(database), w.name.Database)
}

func (w *follower) End(gtid vitess.GTID, outcome binlog.Outcome) error {
	switch changed := w.changes.Count() > w.begun; {
	case changed && outcome == binlog.Prepared:
		return sqlerr.Unsupported("a two-phase XA transaction on source table %s", w.name).WithHint(schema.RecopyHint)
	case changed && outcome == binlog.RolledBack:
		w.changes.RollBackTo(w.begun)
	}
	if gtid != nil {
		w.at.applied, w.moved = w.at.applied.AddGTID(gtid), true
	}
	w.begun = w.changes.Count()
	w.changes.EndTransaction()
	clear(w.savepoints)
	return nil
}

func (w *follower) Statement(query vitess.Query) error {
	// The log keeps what a savepoint undid if the transaction also wrote to a table that cannot roll back.
	if name, ok := strings.CutPrefix(query.SQL, "SAVEPOINT "); ok {
		w.savepoints[savepointKey(name)] = w.changes.Count()
		return nil
	}
	if name, ok := strings.CutPrefix(query.SQL, "ROLLBACK TO "); ok {
		w.changes.RollBackTo(max(w.begun, w.savepoints[savepointKey(name)]))
		return nil
	}
	effect, err := w.at.Table.Apply(w.statement(query))
	switch effect {
	case schema.Truncated:
		w.changes.Truncate()
		w.begun = 0
	case schema.Altered:
		w.rows, w.due = nil, true
	case schema.Unknown:
		return w.askServer(query.SQL)
	}
	return err
}

func savepointKey(name string) string { return strings.ToLower(strings.Trim(name, "`\"")) }

func (s *source) statement(query vitess.Query) schema.Statement {
	return schema.Statement{Dialect: s.dialect, SQL: query.SQL, Database: query.Database, Mode: query.SqlMode}
}

func (w *follower) Rows(rows *binlog.Rows) (err error) {
	if w.rows == nil || w.rows.layout != rows.Table {
		if !fits(w.at.Table, rows.Table) {
			if err := w.explainLayout(rows.Table); err != nil {
				return err
			}
		}
		if w.rows, err = w.newRowWriter(rows.Table); err != nil {
			return err
		}
	}
	if err := w.rows.write(rows); err != nil {
		return err
	}
	return w.stream.Admit(w.changes.TransactionBytes())
}
