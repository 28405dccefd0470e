package mysql

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/freshet-sql/freshet/connectors/internal/cdc"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/binlog"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// rowWriter turns row events with one layout into changes to the stream.
type rowWriter struct {
	layout     *binlog.TableMap
	changes    *cdc.Changes
	converters []*converter
	// places gives each converter's column in the layout.
	places []int
	key    []int
	// text is never nil, which would mean NULL.
	text []byte
}

func (f *feed) newRowWriter(layout *binlog.TableMap) (_ *rowWriter, err error) {
	table := f.at.Table
	w := &rowWriter{layout: layout, changes: f.changes, key: f.config.Key, text: []byte{}}
	if w.converters, err = f.converters(table); err != nil {
		return nil, err
	}
	for _, c := range w.converters {
		place := schema.Index(table.Layout, c.from.Name)
		if layout.Columns[place].Type != c.stored {
			return nil, table.Retyped(c.from.Name)
		}
		w.places = append(w.places, place)
	}
	return w, nil
}

func (w *rowWriter) write(rows *binlog.Rows) error {
	for rows.Next() {
		if len(rows.Before) > 0 && (len(rows.After) == 0 || w.keyChanged(rows)) {
			if err := w.appendRow(rows, rows.Before, -1); err != nil {
				return err
			}
		}
		if len(rows.After) > 0 {
			if err := w.appendRow(rows, rows.After, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *rowWriter) keyChanged(rows *binlog.Rows) bool {
	return slices.ContainsFunc(w.key, func(i int) bool {
		return !bytes.Equal(rows.Before[w.places[i]].Data, rows.After[w.places[i]].Data)
	})
}

// appendRow adds an image. A delete needs only its key, and a column that was
// added to the stream is NULL until the copy that it started reaches the row.
func (w *rowWriter) appendRow(rows *binlog.Rows, image []binlog.Cell, count int64) error {
	for i, vector := range w.changes.Columns {
		if i >= len(w.converters) || count < 0 && !slices.Contains(w.key, i) {
			vector.AppendNull()
			continue
		}
		text, err := w.textOf(i, image[w.places[i]], rows.Before)
		if err == nil {
			err = w.converters[i].append(vector, text)
		}
		if err != nil {
			return err
		}
	}
	w.changes.EndRow(count)
	return nil
}

// textOf returns a cell of the stream's column i as the snapshot would have read it.
func (w *rowWriter) textOf(i int, cell binlog.Cell, before []binlog.Cell) (_ []byte, err error) {
	c, place := w.converters[i], w.places[i]
	switch {
	case cell.State == binlog.Null:
		return nil, nil
	case cell.State == binlog.Patch && before[place].State == binlog.Present:
		w.text, err = binlog.AppendJSON(w.text[:0], before[place].Data, cell.Data)
	case cell.State != binlog.Present:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a change to source table %s was logged without column %q", c.table, c.from.Name).
			WithHint("Keep binlog_row_image = FULL in every session of the source. %s", schema.RecopyHint)
	case c.family == uuids: // the log drops a fixed-length value's padding
		var uuid [uuidSize]byte
		copy(uuid[:], cell.Data)
		w.text = hex.AppendEncode(w.text[:0], uuid[:])
	case c.from.Type == "binary":
		w.text = append(append(w.text[:0], cell.Data...), make([]byte, max(0, c.from.Size-len(cell.Data)))...)
	case c.family == texts, c.family == binaries:
		return cell.Data, nil
	default:
		w.text, err = w.layout.Columns[place].AppendText(w.text[:0], cell.Data, c.from.Unsigned)
	}
	return w.text, err
}
