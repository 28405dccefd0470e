package types

import (
	"strconv"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

var errAnonymousRecord = sqlerr.Unsupported("input of anonymous composite types")

// MakeRecord returns a record, which carries its fields' names and types. A field with no name is called f1, f2 and so on.
func MakeRecord(fields []Column, values []Value) Value {
	var record []byte
	for i, field := range fields {
		t := field.Type
		record = appendVarints(record, int64(t.ID), int64(boolByte(t.Array)), int64(t.Mod))
		record = AppendElement(appendCounted(record, []byte(field.Name)), t, values[i])
	}
	return Value{Bytes: record}
}

// Fields takes a record apart. The values' Bytes alias the record's.
func Fields(record Value) (fields []Column, values []Value) {
	for r := elementReader(record.Bytes); len(r) > 0; {
		t := Type{ID: ID(r.varint()), Array: r.varint() != 0, Mod: int32(r.varint())}
		name := string(r.counted())
		if name == "" {
			name = "f" + strconv.Itoa(len(fields)+1)
		}
		fields, values = append(fields, Column{Name: name, Type: t}), append(values, r.element(t))
	}
	return fields, values
}

func appendRecord(dst []byte, record Value, s *Settings) []byte {
	dst = append(dst, '(')
	fields, values := Fields(record)
	var text []byte
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		text = AppendText(text[:0], fields[i].Type, v, s)
		if !v.Null && needsQuotes(text, "()") {
			dst = appendQuoted(dst, text, '"')
		} else {
			dst = append(dst, text...)
		}
	}
	return append(dst, ')')
}
