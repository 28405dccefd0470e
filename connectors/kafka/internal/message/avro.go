package message

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// frameSize is the length of what precedes Avro data: a zero, and the schema's ID in four bytes.
const frameSize = 5

var (
	errNotFramed = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message does not start with a zero byte and a schema ID")
	errNoFields  = sqlerr.New(sqlerr.UndefinedColumn, "no field of the Avro record names a column")
)

// avroSchema is a writer's schema, and how it maps to the stream.
type avroSchema struct {
	*avro.Schema
	root *avro.SchemaNode
	// columns holds the column that each of a record's fields names, or -1.
	columns []int
}

func (d *Decoder) compileAvro(schema *avro.Schema) *avroSchema {
	root := schema.Root()
	s := &avroSchema{Schema: schema, root: root.ExpandReferences()}
	for _, field := range s.root.Fields {
		column, _ := d.names.Find([]byte(field.Name))
		s.columns = append(s.columns, column)
	}
	return s
}

// avroReader translates messages in the schema registry's framing.
type avroReader struct {
	*Decoder
	ctx context.Context
	// schema is the last message's, and id its ID.
	schema *avroSchema
	id     uint32
}

func framed(data []byte) bool { return len(data) >= frameSize && data[0] == 0 }

func (r *avroReader) translate(c *changes, record *kgo.Record) error {
	switch {
	case record.Value != nil:
		return r.appendRow(&c.upserts, c.owner, record.Value, r.declared, len(r.config.Columns) == 1)
	case len(r.config.Key) > 0 && framed(record.Key):
		return r.appendRow(&c.deletes, c.owner, record.Key, r.config.Key, len(r.config.Key) == 1)
	}
	return r.translateTombstone(c, record.Key)
}

// appendRow writes a line with the wanted columns. If there is a single one to fill, data need not be a record.
func (r *avroReader) appendRow(l *lines, owner int32, data []byte, wanted []int, single bool) (err error) {
	if !framed(data) {
		return errNotFramed
	}
	if id := binary.BigEndian.Uint32(data[1:]); r.schema == nil || id != r.id {
		if r.schema, err = r.registry.schema(r.ctx, id); err != nil {
			return err
		}
		r.id = id
	}
	line := append(l.Data, '{')
	switch root := r.schema.root; {
	case root.Type == "record":
		line, err = r.appendFields(line, data[frameSize:], wanted)
	case single:
		var value any
		if err = r.decode(data[frameSize:], &value); len(wanted) > 0 {
			line = appendAvro(appendName(line, r.config.Columns[wanted[0]].Name), root, value)
		}
	default:
		err = sqlerr.New(sqlerr.DatatypeMismatch, "Avro schema %d is of type %s, not a record", r.id, root.Type)
	}
	l.Data = append(line, '}')
	l.end(owner)
	return err
}

func (r *avroReader) appendFields(line, data []byte, wanted []int) ([]byte, error) {
	if !slices.ContainsFunc(r.schema.columns, func(column int) bool { return column >= 0 }) {
		return line, errNoFields
	}
	var values avro.ArrayRecord
	if err := r.decode(data, &values); err != nil {
		return line, err
	}
	for i, column := range r.schema.columns {
		if field := &r.schema.root.Fields[i]; slices.Contains(wanted, column) {
			line = appendAvro(appendName(line, field.Name), &field.Type, values[i])
		}
	}
	return line, nil
}

func (r *avroReader) decode(data []byte, into any) error {
	rest, err := r.schema.Decode(data, into)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(rest))
	}
	if err != nil {
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message does not fit Avro schema %d: %v", r.id, err)
	}
	return nil
}

// unknownNode stands in where the schema does not say which type a value has.
var unknownNode = &avro.SchemaNode{}

// branch returns the type of a value that is not null: for a union, its one
// branch besides null, if it has only one.
func branch(node *avro.SchemaNode) *avro.SchemaNode {
	switch branches := node.Branches; {
	case len(branches) == 0:
		return node
	case len(branches) == 1 || len(branches) == 2 && branches[1].Type == "null":
		return &branches[0]
	case len(branches) == 2 && branches[0].Type == "null":
		return &branches[1]
	}
	return unknownNode
}

// appendAvro writes a decoded value as JSON that the column types read.
func appendAvro(dst []byte, node *avro.SchemaNode, value any) []byte {
	node = branch(node)
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case int32:
		return strconv.AppendInt(dst, int64(v), 10)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float32:
		return appendFloat(dst, float64(v), 32)
	case float64:
		return appendFloat(dst, v, 64)
	case string:
		return types.AppendJSONString(dst, []byte(v))
	case []byte:
		return appendBytea(dst, v)
	case []any:
		return appendAvroArray(dst, node, v)
	case map[string]any:
		return appendAvroObject(dst, node, v)
	}
	return appendAvroLogical(dst, node, value)
}

func appendAvroLogical(dst []byte, node *avro.SchemaNode, value any) []byte {
	switch v := value.(type) {
	case time.Time:
		if node.LogicalType == "date" {
			return appendTime(dst, v, dateLayout)
		} else if strings.HasPrefix(node.LogicalType, "local-") {
			return appendTime(dst, v, localLayout)
		}
		return appendTime(dst, v, timestampLayout)
	case time.Duration:
		return appendTime(dst, time.Unix(0, int64(v)), timeLayout)
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return append(dst, v.FloatString(max(digits, node.Scale))...)
	case [16]byte:
		return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	case avro.Duration:
		return fmt.Appendf(dst, `"%d months %d days %d milliseconds"`, v.Months, v.Days, v.Milliseconds)
	}
	return types.AppendJSONString(dst, fmt.Append(nil, value))
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return types.AppendJSON(dst, types.Float8, types.FloatValue(f), nil)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bits)
}

func appendAvroArray(dst []byte, node *avro.SchemaNode, items []any) []byte {
	itemNode := unknownNode
	if node.Items != nil {
		itemNode = node.Items
	}
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendAvro(dst, itemNode, item)
	}
	return append(dst, ']')
}

// appendAvroObject writes a record in the order of its fields, and a map in that of its keys.
func appendAvroObject(dst []byte, node *avro.SchemaNode, members map[string]any) []byte {
	dst = append(dst, '{')
	for i := range node.Fields {
		field := &node.Fields[i]
		dst = appendAvro(appendName(dst, field.Name), &field.Type, members[field.Name])
	}
	if len(node.Fields) == 0 {
		valueNode := unknownNode
		if node.Values != nil {
			valueNode = node.Values
		}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			dst = appendAvro(appendName(dst, name), valueNode, members[name])
		}
	}
	return append(dst, '}')
}
