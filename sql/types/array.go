package types

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// An array is held as its elements one after another, so no bytes are the empty
// array and joining two arrays' bytes concatenates them. An element is a byte
// that is 0 for NULL, and otherwise 1 followed by the value in its layout.

// AppendElement adds an item to the bytes of an array of elem.
func AppendElement(array []byte, elem Type, item Value) []byte {
	if item.Null {
		return append(array, 0)
	}
	array = append(array, 1)
	switch elem.Layout() {
	case BoolLayout:
		return append(array, boolByte(item.Bool))
	case IntLayout:
		return binary.AppendVarint(array, item.Int)
	case FloatLayout:
		return binary.BigEndian.AppendUint64(array, math.Float64bits(item.Float))
	case DecimalLayout:
		d := item.Decimal
		return appendVarints(array, int64(d.Lo), d.Hi, int64(d.Scale), int64(d.Special))
	case SpanLayout:
		return appendVarints(array, int64(item.Span.Months), int64(item.Span.Days), item.Span.Micros)
	default:
		return appendCounted(array, item.Bytes)
	}
}

func boolByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func appendVarints(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func appendCounted(dst, b []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

// elementReader is the unread part of an array or record that this package encoded.
type elementReader []byte

func (r *elementReader) take(n int) []byte {
	b := (*r)[:n:n]
	*r = (*r)[n:]
	return b
}

func (r *elementReader) varint() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

func (r *elementReader) counted() []byte { return r.take(int(r.varint())) }

func (r *elementReader) element(elem Type) (v Value) {
	if r.take(1)[0] == 0 {
		return Null
	}
	switch elem.Layout() {
	case BoolLayout:
		v.Bool = r.take(1)[0] != 0
	case IntLayout:
		v.Int = r.varint()
	case FloatLayout:
		v.Float = math.Float64frombits(binary.BigEndian.Uint64(r.take(8)))
	case DecimalLayout:
		v.Decimal = Decimal{uint64(r.varint()), r.varint(), int32(r.varint()), int32(r.varint())}
	case SpanLayout:
		v.Span = Span{int32(r.varint()), int32(r.varint()), r.varint()}
	default:
		v.Bytes = r.counted()
	}
	return v
}

// MakeArray returns an array or vector of items.
func MakeArray(elem Type, items []Value) Value {
	var array []byte
	for _, item := range items {
		array = AppendElement(array, elem, item)
	}
	return Value{Bytes: array}
}

// EachElement yields the items of an array or vector. Their Bytes alias the array's.
func EachElement(elem Type, array Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for r := elementReader(array.Bytes); len(r) > 0; {
			if !yield(r.element(elem)) {
				return
			}
		}
	}
}

// Elements collects EachElement.
func Elements(elem Type, array Value) []Value { return slices.Collect(EachElement(elem, array)) }
