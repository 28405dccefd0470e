package types

import (
	"encoding/json"
	"math"
	"unicode/utf8"
)

// storedValue is a Value in a stored plan or catalog. A float is kept as its
// bits, since JSON has no NaN, and bytes as text where they are text.
type storedValue struct {
	Null    bool    `json:"null,omitempty"`
	Bool    bool    `json:"bool,omitempty"`
	Int     int64   `json:"int,omitempty"`
	Float   uint64  `json:"float_bits,omitempty"`
	Decimal Decimal `json:"decimal,omitzero"`
	Span    Span    `json:"span,omitzero"`
	Text    string  `json:"text,omitempty"`
	Bytes   []byte  `json:"bytes,omitempty"`
}

// MarshalJSON encodes v exactly, whatever its layout. It is not SQL's to_json; see AppendJSON.
func (v Value) MarshalJSON() ([]byte, error) {
	s := storedValue{Null: v.Null, Bool: v.Bool, Int: v.Int, Float: math.Float64bits(v.Float), Decimal: v.Decimal, Span: v.Span}
	if utf8.Valid(v.Bytes) {
		s.Text = string(v.Bytes)
	} else {
		s.Bytes = v.Bytes
	}
	return json.Marshal(s)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (v *Value) UnmarshalJSON(data []byte) error {
	var s storedValue
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*v = Value{Null: s.Null, Bool: s.Bool, Int: s.Int, Float: math.Float64frombits(s.Float),
		Decimal: s.Decimal, Span: s.Span, Bytes: append(s.Bytes, s.Text...)}
	return nil
}
