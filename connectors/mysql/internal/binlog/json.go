package binlog

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/freshet-sql/freshet/sql/types"
)

// The types of value in MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// maxJSONDepth is beyond the 100 levels that MySQL allows.
const maxJSONDepth = 150

var jsonLiterals = [...]string{"null", "true", "false"}

// node is a JSON value. It stays in its binary form unless a patch has to open it.
type node struct {
	kind byte
	data []byte
	// members replace data in an opened object or array.
	members []member
	opened  bool
}

type member struct {
	key []byte
	node
}

// AppendJSON appends a binary JSON document as MySQL prints it, after the edits in patch, if any.
func AppendJSON(dst, document, patch []byte) ([]byte, error) {
	root := rootOf(document)
	if err := root.applyPatch(patch); err != nil {
		return nil, err
	}
	p := jsonPrinter{text: dst}
	if !p.print(root, 0) {
		return nil, errMalformed
	}
	return p.text, nil
}

func rootOf(document []byte) node {
	if len(document) == 0 { // what a NOT NULL column with no default gets
		return node{kind: jsonLiteral, data: []byte{0}}
	}
	return node{kind: document[0], data: document[1:]}
}

func (n node) isObject() bool { return n.kind <= jsonLargeObject }

func (n node) isContainer() bool { return n.kind <= jsonLargeArray }

// each visits the members of an object or array, and reports whether they and the visits were sound.
func (n node) each(visit func(member) bool) bool {
	if n.opened {
		for _, m := range n.members {
			if !visit(m) {
				return false
			}
		}
		return true
	}
	word := 2 << (n.kind & 1)
	values := cursor{data: n.data}
	count, _ := values.int(word), values.take(word)
	keys := values
	if n.isObject() {
		values.take(count * (word + 2))
	}
	from := func(offset int) []byte { return n.data[min(offset, len(n.data)):] }
	for range count {
		m, key := member{node: node{kind: byte(values.int(1)), data: values.take(word)}}, cursor{}
		if n.isObject() {
			key.data = from(keys.int(word))
			m.key = key.take(keys.int(2))
		}
		if inlined := m.kind >= jsonLiteral && (m.kind <= jsonUint16 || m.kind <= jsonUint32 && word == 4); !inlined {
			m.data = from(int(littleEndian(m.data)))
		}
		if values.failed || key.failed || !visit(m) {
			return false
		}
	}
	return !values.failed
}

type jsonPrinter struct{ text []byte }

func (p *jsonPrinter) print(n node, depth int) bool {
	if !n.isContainer() {
		return p.scalar(n)
	}
	brackets, separator := "[]", ""
	if n.isObject() {
		brackets = "{}"
	}
	p.text = append(p.text, brackets[0])
	sound := depth < maxJSONDepth && n.each(func(m member) bool {
		p.text, separator = append(p.text, separator...), ", "
		if n.isObject() {
			p.text = append(types.AppendJSONString(p.text, m.key), ": "...)
		}
		return p.print(m.node, depth+1)
	})
	p.text = append(p.text, brackets[1])
	return sound
}

func (p *jsonPrinter) scalar(n node) bool {
	c := cursor{data: n.data}
	switch n.kind {
	case jsonLiteral:
		literal := c.int(1)
		if literal >= len(jsonLiterals) {
			return false
		}
		p.text = append(p.text, jsonLiterals[literal]...)
	case jsonInt16, jsonUint16, jsonInt32, jsonUint32, jsonInt64, jsonUint64:
		p.text = appendInteger(p.text, c.take(2<<((n.kind-jsonInt16)/2)), n.kind%2 == 0)
	case jsonDouble:
		p.text = appendJSONDouble(p.text, math.Float64frombits(littleEndian(c.take(8))))
	case jsonString:
		p.text = types.AppendJSONString(p.text, c.sized())
	case jsonOpaque:
		return p.opaque(Type(c.int(1)), c.sized()) && !c.failed
	default:
		return false
	}
	return !c.failed
}

// sized reads bytes that have a varint length in front.
func (c *cursor) sized() []byte {
	size, n := binary.Uvarint(c.data)
	if n <= 0 {
		return c.take(-1)
	}
	c.take(n)
	return c.take(int(size))
}

// opaque prints a value of an SQL type that JSON lacks.
func (p *jsonPrinter) opaque(t Type, data []byte) bool {
	if t == Decimal {
		c := cursor{data: data}
		precision, scale := c.int(1), c.int(1)
		if !validDecimal(precision, scale) || len(c.data) < decimalSize(precision, scale) {
			return false
		}
		p.text = appendDecimal(p.text, c.data, precision, scale)
		return true
	}
	p.text = append(p.text, '"')
	switch packed := int64(littleEndian(data[:min(8, len(data))])); t {
	case Date:
		p.text = appendPackedDate(p.text, packed)
	case oldTime:
		p.text = appendTime(p.text, packed, 6)
	case oldDatetime, oldTimestamp:
		p.text = appendDatetime(p.text, packed, 6)
	default:
		p.text = append(strconv.AppendUint(append(p.text, "base64:type"...), uint64(t), 10), ':')
		const lineBytes = 57
		for ; len(data) > lineBytes; data = data[lineBytes:] {
			p.text = append(base64.StdEncoding.AppendEncode(p.text, data[:lineBytes]), `\n`...)
		}
		p.text = base64.StdEncoding.AppendEncode(p.text, data)
	}
	p.text = append(p.text, '"')
	return true
}

// appendJSONDouble follows MySQL in choosing between 100.0 and 1e20.
func appendJSONDouble(dst []byte, f float64) []byte {
	start, size := len(dst), math.Abs(f)
	if size == 0 || size >= 1e-15 && (size < 1e15 || f != math.Trunc(f)) {
		if dst = strconv.AppendFloat(dst, f, 'f', -1, 64); f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	dst = appendDouble(dst, f)
	if plus := start + bytes.IndexByte(dst[start:], '+'); plus > start {
		dst = append(dst[:plus], dst[plus+1:]...)
	}
	return dst
}
