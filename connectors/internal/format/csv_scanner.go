package format

import (
	"bytes"
	"cmp"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// dialect is how one CSV input is written, and scans it. As in RFC 4180, a
// field that starts with a quote may hold anything; elsewhere a quote is an
// ordinary character. Only an unquoted field can be NULL.
type dialect struct {
	*Options
	separator byte
	// spaced says that the spaces before a field are not part of it.
	spaced bool
	// slots has an entry for each field of a full record; a record needs minFields.
	slots     []int32
	minFields int
}

func positionalDialect(options *Options, schema Schema) *dialect {
	d := &dialect{Options: options, separator: cmp.Or(options.delimiter, ','), slots: schema.slots(), minFields: len(schema.Columns)}
	if options.allowMissing {
		d.minFields = 1
	}
	return d
}

var (
	errOpenQuote  = sqlerr.New(sqlerr.BadCopyFileFormat, "unterminated CSV quoted field")
	errAfterQuote = sqlerr.New(sqlerr.BadCopyFileFormat, "unexpected character after a CSV quoted field").
			WithHint("A quote inside a quoted field is written twice.")
)

func (d *dialect) scan(g *group, pos int) int {
	for pos < g.end && g.rows < groupRows {
		pos = d.scanRecord(g, pos) + 1
	}
	return pos
}

// scanRecord returns the position of the record's line feed.
func (d *dialect) scanRecord(g *group, start int) int {
	data, row := g.data, g.row(g.rows)
	var problem error
	fields, filled := 0, 0 // filled counts up to the last field that is not empty
	i := start - 1
	for more := true; more; more = data[i] != '\n' {
		var c cell
		var err error
		if i, err = d.scanField(data, i+1, g.end, &c); err == errOpenQuote {
			return rejectLine(g, start, err) - 1
		} else if err != nil {
			problem = err
		}
		if fields++; c.end > c.start || c.kind != kindNull {
			filled = fields
		}
		if fields <= len(d.slots) {
			row[d.slots[fields-1]] = c
		}
	}
	switch {
	case problem != nil:
		g.reject(start, i, problem)
	case d.isBlank(data[start:i], fields, filled):
		clear(row)
	case fields < d.minFields || filled > len(d.slots):
		g.reject(start, i, d.countError(data[start:i], fields))
	default:
		g.keep(start, i)
	}
	return i
}

func (d *dialect) isBlank(record []byte, fields, filled int) bool {
	if d.keepBlankRows && fields >= d.minFields {
		return false
	}
	return filled == 0 || fields == 1 && len(bytes.TrimSpace(record)) == 0
}

// scanField scans the field at i into c, and returns the position of the
// separator or line feed after it.
func (d *dialect) scanField(data []byte, i, end int, c *cell) (int, error) {
	for d.spaced && data[i] == ' ' {
		i++
	}
	if data[i] == '"' {
		return d.scanQuoted(data, i+1, end, c)
	}
	next := d.fieldEnd(data, i)
	last := next
	if last > i && data[last-1] == '\r' && data[next] == '\n' {
		last--
	}
	*c = cell{int32(i), int32(last), kindText}
	if last-i == len(d.null) && string(data[i:last]) == d.null {
		c.kind = kindNull
	}
	return next, nil
}

func (d *dialect) fieldEnd(data []byte, i int) int {
	for ; ; i += 8 {
		w := word(data, i)
		if marks := equal(w, d.separator) | equal(w, '\n'); marks != 0 {
			return i + firstMark(marks)
		}
	}
}

func (d *dialect) scanQuoted(data []byte, start, end int, c *cell) (int, error) {
	closing, doubled := closingQuote(data[:end], start)
	if closing < 0 {
		return end, errOpenQuote
	}
	*c = cell{int32(start), int32(closing), kindText}
	if doubled {
		c.kind = kindDoubled
	}
	next := closing + 1
	if data[next] == d.separator || data[next] == '\n' {
		return next, nil
	}
	if next = d.fieldEnd(data, next); len(bytes.TrimLeft(data[closing+1:next], " \r")) > 0 {
		return next, errAfterQuote
	}
	return next, nil
}

// closingQuote finds the end of the quoted field whose text starts at i, or returns -1.
func closingQuote(data []byte, i int) (closing int, doubled bool) {
	for {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1, doubled
		}
		if i += n + 1; i == len(data) || data[i] != '"' {
			return i - 1, doubled
		}
		i, doubled = i+1, true
	}
}

// wholeRecords returns the length of the whole records at the start of data.
// It finds the same ends as scanRecord, but looks only at quotes.
func (d *dialect) wholeRecords(data []byte) int {
	whole := 0
	for i := 0; ; {
		quote := len(data)
		if n := bytes.IndexByte(data[i:], '"'); n >= 0 {
			quote = i + n
		}
		if n := bytes.LastIndexByte(data[i:quote], '\n'); n >= 0 {
			whole = i + n + 1
		}
		if quote == len(data) {
			return whole
		}
		if d.startsField(data, quote) {
			if quote, _ = closingQuote(data, quote+1); quote < 0 {
				return whole
			}
		}
		i = quote + 1
	}
}

func (d *dialect) startsField(data []byte, i int) bool {
	for d.spaced && i > 0 && data[i-1] == ' ' {
		i--
	}
	return i == 0 || data[i-1] == d.separator || data[i-1] == '\n'
}

func (d *dialect) countError(record []byte, fields int) error {
	err := sqlerr.New(sqlerr.BadCopyFileFormat, "expected %d fields but found %d", len(d.slots), fields)
	for _, other := range separators {
		if other != d.separator && bytes.Count(record, []byte{other}) == len(d.slots)-1 && len(d.slots) > 1 {
			return err.WithHint("If fields are separated by %q, set the delimiter option to that.", other)
		}
	}
	if fields > len(d.slots) {
		return err.WithHint("A value that holds %q must be in double quotes.", d.separator)
	}
	return err
}

func appendUndoubled(dst, raw []byte) []byte {
	for {
		i := bytes.IndexByte(raw, '"')
		if i < 0 {
			return append(dst, raw...)
		}
		dst, raw = append(dst, raw[:i+1]...), raw[i+2:]
	}
}
