package mysql

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// piece is one commit of the copy.
type piece struct {
	change connectors.FeedChange
	// rows counts those up to the piece's end.
	rows int64
}

// copyRows reads the snapshot from the last key copied, and commits each piece while it reads the next.
func (f *feed) copyRows(ctx context.Context, snap *snapshot) error {
	estimate, err := f.estimate(snap.conn)
	if err != nil {
		return err
	}
	report := func(rows int64) {
		f.stream.Report(fmt.Sprintf("reading a snapshot of %s: %d of about %d rows", f.name, rows, max(rows, estimate)))
	}
	report(f.at.Copy.Rows)
	pieces := make(chan piece)
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, snap.Close)()
	group.Go(func() (err error) {
		defer close(pieces)
		defer sqlerr.Recover(&err)
		return f.readRows(snap, func(rows int64) error {
			select {
			case pieces <- piece{f.take(), rows}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() (err error) {
		defer sqlerr.Recover(&err)
		for p := range pieces {
			if err := f.stream.Commit(ctx, p.change); err != nil {
				return err
			}
			report(p.rows)
		}
		return nil
	})
	return group.Wait()
}

// readRows gathers the snapshot's rows, and calls emit whenever they make a piece.
func (f *feed) readRows(snap *snapshot, emit func(rows int64) error) error {
	converters, err := f.converters(f.at.Table)
	if err != nil {
		return err
	}
	var key []int
	for _, name := range snap.table.key {
		key = append(key, f.at.Table.ReadIndex(name))
	}
	progress := f.at.Copy
	err = snap.scan(selectRows(f.at.Table, key, progress.After), func(row [][]byte) error {
		for i, text := range row {
			if err := converters[i].append(f.changes.Columns[i], text); err != nil {
				return err
			}
		}
		progress.Rows++
		if f.changes.EndRow(1); !f.changes.Full() {
			return nil
		}
		progress.After = nil
		for _, i := range key {
			progress.After = append(progress.After, bytes.Clone(row[i]))
		}
		return emit(progress.Rows)
	})
	if err != nil {
		return err
	}
	f.at.Copy = nil
	return emit(progress.Rows)
}

// selectRows returns the query for the rows whose key is above after, in order.
func selectRows(table *schema.Table, key []int, after [][]byte) string {
	var columns, order, equal, above []string
	for _, column := range table.Read {
		columns = append(columns, schema.Quote(column.Name)+sourceTypes[column.Type].selector)
	}
	for n, i := range key {
		column := table.Read[i]
		name := schema.Quote(column.Name)
		if order = append(order, name); after == nil {
			continue
		}
		value := keyLiteral(column, after[n])
		// Not a row comparison, for which the servers scan the index from its start.
		above = append(above, strings.Join(equal, "")+name+" > "+value)
		equal = append(equal, name+" = "+value+" AND ")
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s",
		strings.Join(columns, ", "), table.Quoted(), cmp.Or(strings.Join(above, " OR "), "TRUE"), strings.Join(order, ", "))
}

// keyLiteral writes a value so that it compares as the column does.
func keyLiteral(column schema.Column, text []byte) string {
	switch sourceTypes[column.Type].family {
	case integers, decimals, floats, labels:
		return string(text)
	case texts, binaries:
		return fmt.Sprintf("_%s x'%x'", cmp.Or(column.Charset, "binary"), text)
	default:
		return literal(string(text))
	}
}
