package message

import (
	"encoding/base64"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/connectors/internal/format"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// unavailable stands for a large value that PostgreSQL left out of an update.
const unavailable = "__debezium_unavailable_value"

var (
	errNotJSON     = sqlerr.New(sqlerr.InvalidTextRepresentation, "the message is not valid JSON")
	errNotAnEvent  = sqlerr.New(sqlerr.InvalidTextRepresentation, `the message is not a Debezium change event: it has no "op"`)
	errUnavailable = sqlerr.New(sqlerr.DataException, "the event leaves out a large value that did not change").
			WithHint("Set REPLICA IDENTITY FULL on the source table.")
	errUnordered = sqlerr.Unsupported("a Debezium truncate event in a stream of several partitions").
			WithDetail("It has no place among the changes in the other partitions, so the stream keeps its rows.")
)

// debeziumReader translates change events, with or without Kafka Connect's
// envelope of schema and payload. Only with it are all spellings known.
type debeziumReader struct {
	*Decoder
	// sole says that the stream has one partition.
	sole bool
	// fields is what the last schema seen says, by field name.
	schema string
	fields map[string]connectField
}

// connectField is how Kafka Connect spells a field: its logical type, or else its plain one.
type connectField struct {
	kind  string
	scale int64
}

// event is the members of a change event or of its envelope.
type event struct{ schema, payload, op, before, after gjson.Result }

func parseEvent(object gjson.Result) (e event) {
	object.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "schema":
			e.schema = value
		case "payload":
			e.payload = value
		case "op":
			e.op = value
		case "before":
			e.before = value
		case "after":
			e.after = value
		}
		return true
	})
	return e
}

// parseJSON does not copy text, which must stay as it is.
func parseJSON(text []byte) (gjson.Result, bool) {
	return gjson.Parse(unsafe.String(unsafe.SliceData(text), len(text))), gjson.ValidBytes(text)
}

func (r *debeziumReader) translate(c *changes, record *kgo.Record) error {
	root, valid := parseJSON(record.Value)
	if record.Value != nil && !valid {
		return errNotJSON
	}
	e := parseEvent(root)
	if r.useSchema(e.schema, `fields.#(field=="after").fields`); e.payload.Exists() {
		root, e = e.payload, parseEvent(e.payload)
	}
	if root.Type == gjson.Null {
		r.translateKey(c, record.Key)
		return nil
	}
	switch e.op.Str {
	case "c", "r":
		return r.appendRow(&c.upserts, c.owner, e.after, "after", r.declared)
	case "u":
		r.deleteIfReadable(c, e.before)
		return r.appendRow(&c.upserts, c.owner, e.after, "after", r.declared)
	case "d":
		return r.appendRow(&c.deletes, c.owner, e.before, "before", r.config.Key)
	case "m":
		return nil // a note in the database's log, which changes no row
	case "t":
		if !r.sole {
			return errUnordered
		}
		c.truncations = append(c.truncations, c.owner)
		return nil
	case "":
		return errNotAnEvent
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "unknown Debezium operation %q", e.op.Str)
}

// translateKey takes a tombstone, which repeats the delete before it and is all that compaction keeps of that.
func (r *debeziumReader) translateKey(c *changes, key []byte) {
	if row, valid := parseJSON(key); valid {
		if e := parseEvent(row); e.schema.Exists() && e.payload.Exists() {
			r.useSchema(e.schema, "fields")
			row = e.payload
		}
		r.deleteIfReadable(c, row)
	}
}

func (r *debeziumReader) deleteIfReadable(c *changes, row gjson.Result) {
	if !row.IsObject() {
		return
	}
	if c.tentative.Set(int(c.owner)); r.appendRow(&c.deletes, c.owner, row, "before", r.config.Key) != nil {
		c.deletes.drop(c.owner)
	}
}

// useSchema notes the fields at a path in a schema, which may be absent.
func (r *debeziumReader) useSchema(schema gjson.Result, path string) {
	if schema.Raw == r.schema {
		return
	}
	r.schema, r.fields = schema.Raw, map[string]connectField{}
	for _, field := range schema.Get(path).Array() {
		kind := field.Get("name").Str
		if kind == "" {
			kind = field.Get("type").Str
		}
		r.fields[field.Get("field").Str] = connectField{kind, field.Get("parameters.scale").Int()}
	}
}

// appendRow writes a line with a row's values for the wanted columns.
func (r *debeziumReader) appendRow(l *lines, owner int32, row gjson.Result, member string, wanted []int) (err error) {
	if !row.IsObject() {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "the Debezium event has no %q row", member)
	}
	known := false
	l.Data = append(l.Data, '{')
	row.ForEach(func(name, value gjson.Result) bool {
		column, _ := r.names.Find(unsafe.Slice(unsafe.StringData(name.Str), len(name.Str)))
		if known = known || column >= 0; !slices.Contains(wanted, column) {
			return true
		}
		declared := r.config.Columns[column]
		if l.Data, err = appendConnectValue(appendName(l.Data, name.Str), value, r.fields[name.Str], declared.Type); err != nil {
			err = format.InColumn(declared.Name, err)
		}
		return err == nil
	})
	if !known {
		return sqlerr.New(sqlerr.UndefinedColumn, "no field of the Debezium event's %q row names a column", member)
	}
	l.Data = append(l.Data, '}')
	l.end(owner)
	return err
}

// counts are the logical types that count units since 1970 or since midnight.
var counts = map[string]struct {
	perSecond int64
	layout    string
}{
	"io.debezium.time.Timestamp":              {1e3, localLayout},
	"io.debezium.time.MicroTimestamp":         {1e6, localLayout},
	"io.debezium.time.NanoTimestamp":          {1e9, localLayout},
	"org.apache.kafka.connect.data.Timestamp": {1e3, localLayout},
	"io.debezium.time.Time":                   {1e3, timeLayout},
	"io.debezium.time.MicroTime":              {1e6, timeLayout},
	"io.debezium.time.NanoTime":               {1e9, timeLayout},
	"org.apache.kafka.connect.data.Time":      {1e3, timeLayout},
}

// appendConnectValue respells a value as a column of type t reads it.
func appendConnectValue(dst []byte, value gjson.Result, field connectField, t types.Type) ([]byte, error) {
	count, isCount := counts[field.kind]
	isDate := field.kind == "io.debezium.time.Date" || field.kind == "org.apache.kafka.connect.data.Date" || field.kind == "" && t == types.Date
	switch number, text := value.Type == gjson.Number, value.Type == gjson.String; {
	case value.Str == unavailable:
		return dst, errUnavailable
	case number && isCount && t.ID != types.Int8ID:
		n := value.Int()
		return appendTime(dst, time.Unix(n/count.perSecond, n%count.perSecond*(1e9/count.perSecond)), count.layout), nil
	case number && isDate && t.ID != types.Int4ID && t.ID != types.Int8ID:
		return appendTime(dst, time.Unix(int64(int32(value.Int()))*24*60*60, 0), dateLayout), nil
	case text && field.kind == "org.apache.kafka.connect.data.Decimal":
		return appendConnectDecimal(dst, value.Str, field.scale)
	case value.IsObject() && t.ID == types.NumericID:
		return appendConnectDecimal(dst, value.Get("value").Str, value.Get("scale").Int())
	case text && t == types.Bytea && field.kind != "string":
		data, err := decodeBase64(value.Str)
		return appendBytea(dst, data), err
	case text && (t == types.JSON || t == types.JSONB) && gjson.Valid(value.Str):
		return appendOnOneLine(dst, value.Str), nil
	}
	return appendOnOneLine(dst, value.Raw), nil
}

// appendConnectDecimal reads a big-endian two's-complement coefficient in base 64.
func appendConnectDecimal(dst []byte, text string, scale int64) ([]byte, error) {
	data, err := decodeBase64(text)
	if err != nil {
		return dst, err
	} else if len(data) == 0 {
		return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "the decimal has no digits")
	}
	coefficient := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return strconv.AppendInt(append(coefficient.Append(dst, 10), 'e'), -scale, 10), nil
}

func decodeBase64(text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%q is not base 64", text)
	} else if strings.HasPrefix(string(data), unavailable) {
		return nil, errUnavailable
	}
	return data, nil
}
