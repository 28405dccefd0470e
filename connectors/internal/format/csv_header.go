package format

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// separators are the delimiters that a header is tried with, if none is given.
var separators = []byte{',', ';', '\t', '|'}

// maxTitleRows is how many rows may stand above a header.
const maxTitleRows = 30

// header is one row, read as if it named the columns.
type header struct {
	separator byte
	headings  []string
	spaced    bool
	// fields holds each declared column's field, or -1; found counts the others.
	fields []int
	found  int
	// repeated is a heading whose column another names just as well.
	repeated string
	// end is where the next record starts.
	end int
}

// findHeader returns the first of the rows and delimiters that name the most
// columns. head ends with a line feed. It returns nil if all rows are blank.
func (d *Decoder) findHeader(head []byte) *header {
	candidates := separators
	if d.options.delimiter != 0 {
		candidates = []byte{d.options.delimiter}
	}
	padded := slices.Concat(head, make([]byte, padding))
	var best *header
	for _, separator := range candidates {
		for row, pos := 0, 0; row <= maxTitleRows && pos < len(head); row++ {
			h := d.readHeader(padded, pos, len(head), separator)
			if h.found == len(d.schema.Columns) {
				return h
			}
			blank := strings.Join(h.headings, "") == ""
			if !blank && (best == nil || h.found > best.found) {
				best = h
			}
			pos = h.end
		}
	}
	return best
}

func (d *Decoder) readHeader(data []byte, pos, end int, separator byte) *header {
	h := &header{separator: separator, spaced: separator != ' '}
	scanner := dialect{Options: d.options, separator: separator, spaced: h.spaced}
	i := pos - 1
	for more := true; more; more = data[i] != '\n' {
		h.spaced = h.spaced && (len(h.headings) == 0 || data[i+1] == ' ')
		var c cell
		next, err := scanner.scanField(data, i+1, end, &c)
		if err == errOpenQuote {
			i += 1 + bytes.IndexByte(data[i+1:], '\n')
			break
		}
		text, _ := (&group{data: data}).text(c)
		h.headings, i = append(h.headings, string(bytes.TrimSpace(text))), next
	}
	h.spaced, h.end = h.spaced && len(h.headings) > 1, i+1
	h.fields, h.repeated = d.names.Match(h.headings)
	for _, field := range h.fields {
		if field >= 0 {
			h.found++
		}
	}
	return h
}

// dialect returns how to read the records under the header.
func (h *header) dialect(options *Options, schema Schema) (*dialect, error) {
	if err := h.check(options, schema); err != nil {
		return nil, err
	}
	d := &dialect{Options: options, separator: h.separator, spaced: h.spaced, minFields: len(h.headings)}
	for h.headings[d.minFields-1] == "" {
		d.minFields--
	}
	d.slots = slices.Repeat([]int32{discardSlot}, len(h.headings))
	for column, slot := range schema.slots() {
		if field := h.fields[column]; field >= 0 {
			d.slots[field] = slot
		}
	}
	return d, nil
}

func (h *header) check(options *Options, schema Schema) error {
	text := strings.Join(h.headings, string(h.separator))
	if h.found < len(schema.Columns) && !utf8.ValidString(text) {
		return errEncoding
	}
	if h.found == 0 {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "found no header that names a column").
			WithDetail("The first row is %.200q.", text).
			WithHint("Set header = false if there is none, or delimiter if it is not a comma, semicolon, tab or bar.")
	}
	if h.repeated != "" {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the header names column %q twice", h.repeated)
	}
	for _, column := range schema.Read {
		if h.fields[column] < 0 && !options.allowMissing {
			return MissingColumn(schema.Columns[column].Name, h.headings)
		}
	}
	return nil
}
