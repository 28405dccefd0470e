package pgwire

import (
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/protocol/internal/copydata"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// formats are the format codes of a Bind: none for text, one for all, or one each.
type formats []int16

func (f formats) check(what string, count int) error {
	if len(f) > 1 && len(f) != count {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d %s formats but %d are needed", len(f), what, count)
	}
	for _, code := range f {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

func (f formats) code(i int) int16 {
	if len(f) == 0 {
		return pgproto3.TextFormat
	}
	return f[min(i, len(f)-1)]
}

func (f formats) binary(i int) bool { return f.code(i) == pgproto3.BinaryFormat }

// checkColumns refuses a format that a column cannot be sent in. The engine
// gives an object's name, and the binary format would need its OID.
func (f formats) checkColumns(columns []engine.Column) error {
	for i, column := range columns {
		if f.binary(i) && slices.Contains(objectNameTypes, types.Type{ID: column.Type.ID}) {
			return sqlerr.Unsupported("the binary format for the type %s", column.Type).
				WithHint(`Cast column "%s" to oid or text.`, column.Name)
		}
	}
	return nil
}

func (c *conn) describeRows(columns []engine.Column, f formats) {
	if columns == nil {
		c.send(&pgproto3.NoData{})
		return
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:                 []byte(column.Name),
			TableOID:             column.Relation,
			TableAttributeNumber: uint16(column.Number),
			DataTypeOID:          column.Type.OID(),
			DataTypeSize:         column.Type.Size(),
			TypeModifier:         column.Type.Typmod(),
			Format:               f.code(i),
		}
	}
	c.send(&pgproto3.RowDescription{Fields: fields})
}

func (c *conn) dataRow(f formats) rowEncoder {
	settings := c.session.Settings()
	return func(dst []byte, b *batch.Batch, i int) []byte {
		dst = binary.BigEndian.AppendUint16(dst, uint16(len(b.Columns)))
		for column, v := range b.Columns {
			dst = copydata.AppendField(dst, v, i, f.binary(column), settings)
		}
		return dst
	}
}

// complete ends a statement. Only the empty query has no tag.
func (c *conn) complete(tag string) {
	c.sendNotices()
	if tag == "" {
		c.send(&pgproto3.EmptyQueryResponse{})
		return
	}
	start := c.begin('C')
	c.out = append(append(c.out, tag...), 0)
	c.finish(start)
}
