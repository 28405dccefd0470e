package types

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// maxJSONExponent bounds how far an exponent may expand a jsonb number.
const maxJSONExponent = 1000

func invalidJSON(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail("%s", detail)
}

// checkJSON checks syntax, and that nesting is within the standard library's bound of 10,000.
func checkJSON(text []byte) error {
	if json.Valid(text) {
		return nil
	}
	cause := json.Unmarshal(text, new(json.RawMessage)).Error()
	if strings.Contains(cause, "max depth") {
		return sqlerr.New(sqlerr.StatementTooComplex, "JSON value is nested too deeply")
	}
	return invalidJSON(strings.ToUpper(cause[:1]) + cause[1:] + ".")
}

// canonicalJSON returns text as PostgreSQL prints a jsonb.
func canonicalJSON(text []byte) ([]byte, error) {
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	d := jsonDecoder{rest: text}
	node := d.value()
	if d.err != nil {
		return nil, d.err
	}
	return node.appendText(make([]byte, 0, len(text)+len(text)/4)), nil
}

// jsonKind lists the kinds of JSON value in jsonb's sort order.
type jsonKind byte

const (
	jsonNull jsonKind = iota
	jsonString
	jsonNumber
	jsonBool
	jsonArray
	jsonObject
)

// jsonNode is a jsonb value. An object's members are in jsonb's order: by the
// key's length, then by its bytes.
type jsonNode struct {
	kind jsonKind
	// key is set in an object's members. text is a scalar's, with no quotes or escapes.
	key, text []byte
	members   []jsonNode
}

func decodeJSONB(canonical []byte) jsonNode {
	d := jsonDecoder{rest: canonical}
	return d.value()
}

// jsonDecoder reads text that checkJSON accepts. It fails only on what jsonb cannot hold.
type jsonDecoder struct {
	rest []byte
	err  error
}

// peek returns the first byte of the next value or closing bracket.
func (d *jsonDecoder) peek() byte {
	for c := d.rest[0]; isSpace(c) || c == ',' || c == ':'; c = d.rest[0] {
		d.rest = d.rest[1:]
	}
	return d.rest[0]
}

func (d *jsonDecoder) value() jsonNode {
	switch d.peek() {
	case '"':
		return jsonNode{kind: jsonString, text: d.string()}
	case '[':
		return d.container(jsonArray, ']')
	case '{':
		return d.container(jsonObject, '}')
	}
	end := bytes.IndexAny(d.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(d.rest)
	}
	token := d.rest[:end]
	d.rest = d.rest[end:]
	switch token[0] {
	case 'n':
		return jsonNode{kind: jsonNull, text: token}
	case 't', 'f':
		return jsonNode{kind: jsonBool, text: token}
	}
	return jsonNode{kind: jsonNumber, text: d.plainNumber(token)}
}

func (d *jsonDecoder) container(kind jsonKind, closer byte) jsonNode {
	var members []jsonNode
	for d.rest = d.rest[1:]; d.peek() != closer; {
		var key []byte
		if kind == jsonObject {
			key = d.string()
		}
		member := d.value()
		member.key = key
		members = append(members, member)
	}
	d.rest = d.rest[1:]
	if kind == jsonObject {
		// Of equal keys the last wins, and Compact keeps the first.
		slices.Reverse(members)
		slices.SortStableFunc(members, func(a, b jsonNode) int { return compareShortFirst(a.key, b.key) })
		members = slices.CompactFunc(members, func(a, b jsonNode) bool { return bytes.Equal(a.key, b.key) })
	}
	return jsonNode{kind: kind, members: members}
}

func compareShortFirst(a, b []byte) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
}

func (d *jsonDecoder) string() (text []byte) {
	for d.rest = d.rest[1:]; ; {
		end := bytes.IndexAny(d.rest, `"\`)
		plain, stop := d.rest[:end], d.rest[end]
		d.rest = d.rest[end+1:]
		switch {
		case stop == '"' && text == nil:
			return plain
		case stop == '"':
			return append(text, plain...)
		}
		text = utf8.AppendRune(append(text, plain...), d.escape())
	}
}

// The letters of JSON's short escapes, and the bytes that they stand for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

// escape reads what follows a backslash.
func (d *jsonDecoder) escape() rune {
	if i := strings.IndexByte(escapeLetters, d.rest[0]); i >= 0 {
		d.rest = d.rest[1:]
		return rune(escapedBytes[i])
	}
	r := d.codeUnit()
	if r == 0 {
		d.err = sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	}
	if !utf16.IsSurrogate(r) {
		return r
	}
	var low rune
	if bytes.HasPrefix(d.rest, []byte(`\u`)) {
		d.rest = d.rest[1:]
		low = d.codeUnit()
	}
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		d.err = invalidJSON("Unicode low surrogate must follow a high surrogate.")
	}
	return r
}

// codeUnit reads a "u" and four digits.
func (d *jsonDecoder) codeUnit() rune {
	unit, _ := strconv.ParseUint(string(d.rest[1:5]), 16, 16) // checkJSON has seen the digits
	d.rest = d.rest[5:]
	return rune(unit)
}

// plainNumber writes a number as numeric would, but with any number of digits.
func (d *jsonDecoder) plainNumber(token []byte) []byte {
	end := bytes.IndexAny(token, "eE")
	if end < 0 {
		if token[0] != '-' || hasNonZeroDigit(token) {
			return token
		}
		return token[1:]
	}
	exponent, _ := parseExponent(token[end:])
	if max(exponent, -exponent) > maxJSONExponent {
		d.err = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
		return token
	}
	unsigned, negative := cutSign(token[:end])
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	digits, scale := bytes.TrimLeft(slices.Concat(whole, fraction), "0"), len(fraction)-exponent
	switch {
	case len(digits) == 0:
		return appendScaled(nil, []byte("0"), max(scale, 0))
	case negative:
		return appendScaled([]byte("-"), digits, scale)
	}
	return appendScaled(nil, digits, scale)
}

func (n jsonNode) appendText(dst []byte) []byte {
	brackets := "[]"
	switch n.kind {
	case jsonString:
		return AppendJSONString(dst, n.text)
	case jsonNull, jsonNumber, jsonBool:
		return append(dst, n.text...)
	case jsonObject:
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, member := range n.members {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if n.kind == jsonObject {
			dst = append(AppendJSONString(dst, member.key), ": "...)
		}
		dst = member.appendText(dst)
	}
	return append(dst, brackets[1])
}
