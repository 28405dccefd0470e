package format

import (
	"golang.org/x/text/transform"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// reflow turns arrays of objects, and objects spread over several lines, into
// JSON Lines. It only finds where each record ends: whatever is malformed stays
// so, for the scanner to reject.
type reflow struct {
	depth             int
	inArray, inRecord bool
	inString, escaped bool
	// afterComma says that the array owes another element.
	afterComma bool
}

var errOpenArray = sqlerr.New(sqlerr.InvalidTextRepresentation, "the JSON array is not closed")

func (r *reflow) Reset() { *r = reflow{} }

func (r *reflow) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	out := dst[:0]
	for i, b := range src {
		if len(out)+2 > len(dst) {
			return len(out), i, transform.ErrShortDst
		}
		if r.inString {
			out = r.stringByte(out, b)
		} else {
			out = r.structureByte(out, b)
		}
	}
	if atEOF && r.inArray {
		err = errOpenArray
	}
	return len(out), len(src), err
}

func (r *reflow) stringByte(out []byte, b byte) []byte {
	r.inString = b != '\n' && (b != '"' || r.escaped)
	r.escaped = b == '\\' && !r.escaped
	if b == '\n' {
		b = '\r' // just as wrong in a string, but it does not end the record
	}
	return append(out, b)
}

func (r *reflow) structureByte(out []byte, b byte) []byte {
	space := b == '\n' || classes[b]&classSpace != 0
	switch {
	case space && !r.inRecord:
		return out
	case r.depth > 0:
	case b == '[' && !r.inArray && !r.inRecord:
		r.inArray = true
		return out
	case r.inArray && (b == ',' || b == ']'), !r.inArray && b == '\n':
		return r.endRecord(out, b)
	}
	r.inRecord = true
	switch b {
	case '"':
		r.inString = true
	case '{', '[':
		r.depth++
	case '}', ']':
		r.depth = max(r.depth-1, 0)
	case '\n':
		b = ' '
	}
	return append(out, b)
}

func (r *reflow) endRecord(out []byte, by byte) []byte {
	if r.inRecord {
		out = append(out, '\n')
	} else if by == ',' || r.afterComma {
		out = append(out, ',', '\n') // a comma too many becomes a bad record
	}
	r.inRecord, r.inArray, r.afterComma = false, by == ',', by == ','
	return out
}
