package mysql

import (
	"context"
	"slices"
	"strings"

	vitess "github.com/dolthub/vitess/go/mysql"

	"github.com/freshet-sql/freshet/connectors/mysql/internal/binlog"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// fits reports whether rows with a layout are those of the table as described.
func fits(table *schema.Table, layout *binlog.TableMap) bool {
	return len(layout.Columns) == len(table.Layout)+table.Hidden &&
		slices.EqualFunc(table.Layout, layout.Columns[:len(table.Layout)], func(name string, column binlog.Column) bool {
			return column.Name == "" || strings.EqualFold(column.Name, name)
		})
}

// explainLayout deals with rows that do not fit the description: the table has
// hidden columns, or was altered with logging off.
func (w *follower) explainLayout(layout *binlog.TableMap) error {
	if err := w.askServer(""); err != nil {
		return err
	}
	table := w.at.Table
	if table.Hidden = max(0, len(layout.Columns)-len(table.Layout)); !fits(table, layout) {
		return w.undescribed("")
	}
	return nil
}

// askServer takes the table's description from the server, when the log does not give
// it. That is the present one, and so is right only if no later statement has altered the table.
func (w *follower) askServer(statement string) error {
	var now *description
	err := w.ask(w.ctx, func(c *conn) (err error) {
		if now, err = w.describe(c); err != nil {
			return err
		}
		return w.touch(c) // any DDL that was described has its GTID once this returns
	})
	if err != nil {
		return err
	}
	own := 0
	if statement != "" {
		own = 1
	}
	if alterations, err := w.countAlterations(w.ctx, w.at.applied); err != nil {
		return err
	} else if alterations > own {
		return w.undescribed(statement)
	}
	w.rows, w.due = nil, true
	return w.at.Table.Adopt(now.Table)
}

func (w *follower) undescribed(statement string) error {
	err := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the columns of source table %s are not known at this point in the binary log", w.name).
		WithHint(schema.RecopyHint)
	if statement == "" {
		return err.WithDetail("Its rows fit neither the statements logged nor the table as it is now.")
	}
	return err.WithDetail("It has been altered again since a statement that could not be read: %.300s", statement)
}

// countAlterations reads the log from a position to its present end, and counts the statements that alter the table.
func (s *source) countAlterations(ctx context.Context, after vitess.GTIDSet) (int, error) {
	end, err := s.executed(ctx)
	if err != nil {
		return 0, err
	}
	counter := &alterationCounter{source: s}
	if counter.seen, err = s.parseGTIDs(after.String()); err != nil { // a copy, since adding to a set may change it
		return 0, err
	}
	log, err := s.openLog(ctx, after)
	if err != nil {
		return 0, err
	}
	defer log.close()
	for parser := binlog.NewParser(counter); err == nil && !counter.seen.Contains(end); {
		if event, open := <-log.events; !open {
			return 0, log.err
		} else if event != nil {
			err = parser.Parse(event)
		}
	}
	return counter.count, err
}

type alterationCounter struct {
	*source
	seen  vitess.GTIDSet
	count int
}

func (*alterationCounter) Follows(_, _ []byte) bool { return false }
func (*alterationCounter) Rows(*binlog.Rows) error  { return nil }
func (*alterationCounter) Rotate()                  {}

func (c *alterationCounter) Statement(query vitess.Query) error {
	table := *c.name
	if effect, err := table.Apply(c.statement(query)); err != nil || effect == schema.Altered || effect == schema.Unknown {
		c.count++
	}
	return nil
}

func (c *alterationCounter) End(gtid vitess.GTID, _ binlog.Outcome) error {
	c.seen = c.seen.AddGTID(gtid)
	return nil
}
