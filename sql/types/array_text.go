package types

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

var (
	errDimensions = sqlerr.Unsupported("an array of more than one dimension")
	errLowerBound = sqlerr.Unsupported("an array whose lower bound is not 1")
	arrayBounds   = regexp.MustCompile(`^\[(?:([+-]?\d+):)?(\d+)\]\s*(=\s*|\[)`)
)

// arrayScanner splits the text of an array into items.
type arrayScanner struct{ text, rest []byte }

func (a *arrayScanner) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, excerpt(a.text)).WithDetail("%s", detail)
}

// skip passes white space and then c, if that is next.
func (a *arrayScanner) skip(c byte) (found bool) {
	a.rest, found = bytes.CutPrefix(trimSpace(a.rest), []byte{c})
	return found
}

func parseArray(elem Type, text []byte, s *Settings) (Value, error) {
	a := arrayScanner{text: text, rest: trimSpace(text)}
	declared, err := a.declaredLength()
	if err != nil {
		return Value{}, err
	}
	if !a.skip('{') {
		return Value{}, a.malformed(`Array value must start with "{" or dimension information.`)
	}
	var array []byte
	count := 0
	for more := !a.skip('}'); more; count++ {
		item, err := a.item(elem, s)
		if err != nil {
			return Value{}, err
		}
		array = AppendElement(array, elem, item)
		if more = a.skip(','); !more && !a.skip('}') {
			return Value{}, a.unexpected()
		}
	}
	switch {
	case len(a.rest) > 0:
		return Value{}, a.malformed("Junk after closing right brace.")
	case declared != "" && declared != strconv.Itoa(count):
		return Value{}, a.malformed("Specified array dimensions do not match array contents.")
	}
	return Value{Bytes: array}, nil
}

// declaredLength reads the n of an optional "[1:n]=".
func (a *arrayScanner) declaredLength() (string, error) {
	bounds := arrayBounds.FindSubmatch(a.rest)
	switch {
	case bounds == nil:
		return "", nil
	case string(bounds[3]) == "[":
		return "", errDimensions
	case len(bounds[1]) > 0 && string(bounds[1]) != "1":
		return "", errLowerBound
	}
	a.rest = a.rest[len(bounds[0]):]
	return string(bounds[2]), nil
}

func (a *arrayScanner) unexpected() error {
	switch {
	case len(a.rest) == 0:
		return a.malformed("Unexpected end of input.")
	case bytes.ContainsAny(a.rest[:1], "{},"):
		return a.malformed(`Unexpected "` + string(a.rest[:1]) + `" character.`)
	}
	return a.malformed("Unexpected array element.")
}

func (a *arrayScanner) item(elem Type, s *Settings) (Value, error) {
	if a.skip('{') {
		return Value{}, errDimensions
	}
	quoted := a.skip('"')
	// literal is how much of the text was quoted or escaped, and so keeps its spaces.
	var text []byte
	literal := 0
	for ; len(a.rest) > 0; a.rest = a.rest[1:] {
		c := a.rest[0]
		if c == '"' || !quoted && (c == ',' || c == '{' || c == '}') {
			break
		}
		if c == '\\' && len(a.rest) > 1 {
			a.rest = a.rest[1:]
			literal = len(text) + 1
		}
		text = append(text, a.rest[0])
	}
	for !quoted && len(text) > literal && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	switch {
	case len(a.rest) == 0, quoted && !a.skip('"'), !quoted && len(text) == 0:
		return Value{}, a.unexpected()
	case !quoted && literal == 0 && isWord(text, "null"):
		return Null, nil
	}
	return Parse(elem, text, s)
}

func appendArray(dst []byte, elem Type, array Value, s *Settings) []byte {
	dst = append(dst, '{')
	var text []byte
	for i, item := range Elements(elem, array) {
		if i > 0 {
			dst = append(dst, ',')
		}
		text = AppendText(text[:0], elem, item, s)
		switch {
		case item.Null:
			dst = append(dst, "NULL"...)
		case needsQuotes(text, "{}") || isWord(text, "null"):
			dst = appendQuoted(dst, text, '\\')
		default:
			dst = append(dst, text...)
		}
	}
	return append(dst, '}')
}

func needsQuotes(text []byte, brackets string) bool {
	return len(text) == 0 || bytes.ContainsAny(text, "\"\\, \t\n\r\v\f") || bytes.ContainsAny(text, brackets)
}

// appendQuoted quotes an array's item or a record's field, which differ in what escapes a quote.
func appendQuoted(dst, text []byte, quoteEscape byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch c {
		case '"':
			dst = append(dst, quoteEscape)
		case '\\':
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

func parseVector(elem Type, text []byte) ([]byte, error) {
	var vector []byte
	for field := range bytes.FieldsSeq(text) {
		item, err := Parse(elem, field, nil)
		if err != nil {
			return nil, err
		}
		vector = AppendElement(vector, elem, item)
	}
	return vector, nil
}

func appendVector(dst []byte, elem Type, vector Value) []byte {
	for i, item := range Elements(elem, vector) {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = strconv.AppendInt(dst, item.Int, 10)
	}
	return dst
}
