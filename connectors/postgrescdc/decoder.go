package postgrescdc

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/cdc"
)

// decoder turns the messages of pgoutput, version 1, into changes to the stream.
type decoder struct {
	config  connectors.Config
	changes *cdc.Changes
	table   uint32
	// versions is what the stream's columns must be in the table.
	versions []columnVersion
	// places has the position of each of the stream's columns among the width fields of a row.
	places []int
	width  int
	// redefined says that the table's definition came again, and may have changed in ways that it does not show.
	redefined bool

	inTransaction bool
	// end is the point after the last whole transaction.
	end           lsn
	before, after []field
}

func (d *decoder) decode(data []byte) error {
	if len(data) < 5 {
		return errMalformed
	}
	switch kind := pglogrepl.MessageType(data[0]); kind {
	case pglogrepl.MessageTypeBegin:
		d.inTransaction = true
	case pglogrepl.MessageTypeCommit:
		var commit pglogrepl.CommitMessage
		if commit.Decode(data[1:]) != nil {
			return errMalformed
		}
		d.inTransaction, d.end = false, lsn(commit.TransactionEndLSN)
		d.changes.EndTransaction()
	case pglogrepl.MessageTypeRelation:
		return d.define(data[1:])
	case pglogrepl.MessageTypeTruncate:
		var truncate pglogrepl.TruncateMessage
		if truncate.Decode(data[1:]) != nil {
			return errMalformed
		}
		if slices.Contains(truncate.RelationIDs, d.table) {
			d.changes.Truncate()
		}
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		if binary.BigEndian.Uint32(data[1:]) == d.table {
			return d.change(kind, data[5:])
		}
	case pglogrepl.MessageTypeType, pglogrepl.MessageTypeOrigin, pglogrepl.MessageTypeMessage:
	default:
		return errMalformed
	}
	return nil
}

// define learns where the stream's columns are in the rows that follow.
func (d *decoder) define(data []byte) error {
	var relation pglogrepl.RelationMessage
	if relation.Decode(data) != nil {
		return errMalformed
	}
	if relation.RelationID != d.table {
		return nil
	}
	d.places, d.width, d.redefined = nil, len(relation.Columns), true
	for c, ours := range d.config.Columns {
		place := slices.IndexFunc(relation.Columns, func(theirs *pglogrepl.RelationMessageColumn) bool {
			return theirs.Name == ours.Name && theirs.DataType == d.versions[c].Type && theirs.TypeModifier == d.versions[c].Typmod
		})
		if place < 0 {
			return columnChanged(d.config, c)
		}
		if slices.Contains(d.config.Key, c) && relation.Columns[place].Flags&1 == 0 {
			return broken(d.config, "key column %q has left the table's replica identity in PostgreSQL", ours.Name)
		}
		d.places = append(d.places, place)
	}
	return nil
}

// change reads the old row, which an update has only if its key may have changed, and then the new one.
func (d *decoder) change(kind pglogrepl.MessageType, data []byte) (err error) {
	hasBefore := len(data) > 0 && data[0] != pglogrepl.UpdateMessageTupleTypeNew
	if hasBefore {
		if d.before, data, err = splitTuple(d.before, data[1:], d.width); err != nil {
			return err
		}
	}
	switch {
	case d.places == nil, kind == pglogrepl.MessageTypeDelete && !hasBefore, kind != pglogrepl.MessageTypeDelete && len(data) == 0:
		return errMalformed
	case kind == pglogrepl.MessageTypeDelete:
		return d.delete()
	}
	if d.after, _, err = splitTuple(d.after, data[1:], d.width); err != nil {
		return err
	}
	if hasBefore && d.keyChanged() {
		if err := d.delete(); err != nil {
			return err
		}
	}
	return d.upsert(hasBefore)
}

func (d *decoder) keyChanged() bool {
	for _, c := range d.config.Key {
		if place := d.places[c]; !d.after[place].unchanged && !bytes.Equal(d.before[place].text, d.after[place].text) {
			return true
		}
	}
	return false
}

func (d *decoder) delete() error {
	for c, v := range d.changes.Columns {
		if !slices.Contains(d.config.Key, c) {
			v.AppendNull()
		} else if err := appendText(v, d.config.Columns[c], d.before[d.places[c]].text); err != nil {
			return err
		}
	}
	d.changes.EndRow(-1)
	return nil
}

func (d *decoder) upsert(hasBefore bool) error {
	for c, place := range d.places {
		value := d.after[place]
		if value.unchanged && hasBefore && d.before[place].text != nil {
			value = d.before[place]
		}
		if value.unchanged {
			d.changes.AppendUnchanged(c)
		} else if err := appendText(d.changes.Columns[c], d.config.Columns[c], value.text); err != nil {
			return err
		}
	}
	d.changes.EndRow(1)
	return nil
}
