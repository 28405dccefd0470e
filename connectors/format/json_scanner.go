package format

import (
	"bytes"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// maxPatience is the most lines that pass between tries at a shape that keeps failing.
const maxPatience = 255

// jsonScanner scans JSON Lines. Most lines have the shape of the one before,
// and are matched against it; the rest are parsed.
type jsonScanner struct {
	keys  keyCache
	shape shape
	// misses counts the tries in a row at which the shape matched nothing, and
	// wait is how many lines to parse before the next try.
	misses, wait int
	// named holds, by slot, the end of the last key that named its column exactly.
	named []int32
}

func newJSONScanner(names *Names, schema Schema) *jsonScanner {
	return &jsonScanner{
		keys:  keyCache{names: names, slots: schema.slots()},
		named: make([]int32, firstColumnSlot+len(schema.Read)),
	}
}

func (s *jsonScanner) scan(g *group, pos int) int {
	clear(s.named)
	for pos < g.end && g.rows < groupRows {
		if s.wait == 0 {
			if pos = s.tryShape(g, pos); pos == g.end || g.rows == groupRows {
				break
			}
		}
		// One odd line does not displace a shape that has been matching.
		s.wait--
		pos = s.parseLine(g, pos, s.wait == 0 && s.misses > 0)
	}
	return pos
}

// tryShape matches as many lines as it can, and backs off if that is none.
func (s *jsonScanner) tryShape(g *group, pos int) int {
	rows := 0
	if len(s.shape.steps) > 0 {
		rows, pos = matchShape(s.shape.steps, g.data, pos, g.end, g.cells[g.rows*g.width:], g.width)
	}
	if g.rows += rows; rows > 0 {
		s.misses = 0
	} else {
		s.misses = min(2*s.misses+1, maxPatience)
	}
	if pos < g.end && g.rows < groupRows {
		clear(g.row(g.rows))
		s.wait = max(s.misses, 1)
	}
	return pos
}

var (
	errNotObject = sqlerr.New(sqlerr.InvalidTextRepresentation, "line is not a JSON object")
	errNoColumns = sqlerr.New(sqlerr.UndefinedColumn, "none of the object's keys names a column").
			WithHint("Keys match columns by name. Declare a nested object as a jsonb column.")
)

// parseLine scans one line, and returns where the next starts. With learn set,
// a good line becomes the shape.
func (s *jsonScanner) parseLine(g *group, start int, learn bool) int {
	i, known := skipSpace(g.data, start), false
	if g.data[i] == '\n' {
		return i + 1
	}
	if g.data[i] != '{' {
		return rejectLine(g, start, errNotObject)
	}
	s.shape.values = s.shape.values[:0]
	if i, known = s.parseObject(g, i, learn); i >= 0 {
		if i = skipSpace(g.data, i); g.data[i] != '\n' {
			i = ^i
		}
	}
	switch {
	case i < 0:
		return rejectLine(g, start, syntaxError(g.data[^i:], ^i-start))
	case !known:
		return rejectLine(g, start, errNoColumns)
	case learn:
		s.shape.learn(g.data, start, i+1)
	}
	g.keep(start, i)
	return i + 1
}

// parseObject fills the current row from the object at i, and reports whether
// it is empty or has a key that names a column. Of equal keys the last wins.
func (s *jsonScanner) parseObject(g *group, i int, learn bool) (end int, known bool) {
	data, row, start := g.data, g.row(g.rows), int32(i)
	if i = skipSpace(data, i+1); data[i] == '}' {
		return i + 1, true
	}
	for {
		var key cell
		if i = scanKey(data, i, &key); i < 0 {
			return i, false
		}
		target := s.keys.find(g, key)
		known = known || target.known
		slot := target.slot
		if target.exact {
			s.named[slot] = key.end
		} else if s.named[slot] > start {
			slot = discardSlot
		}
		from := i
		if i = scanValue(data, i, 1, &row[slot]); i < 0 {
			return i, false
		}
		if learn {
			s.shape.values = append(s.shape.values, shapeValue{from, i, slot})
		}
		switch i = skipSpace(data, i); data[i] {
		case '}':
			return i + 1, known
		case ',':
			i = skipSpace(data, i+1)
		default:
			return ^i, false
		}
	}
}

func rejectLine(g *group, start int, err error) int {
	end := start + bytes.IndexByte(g.data[start:], '\n')
	g.reject(start, end, err)
	return end + 1
}

func syntaxError(rest []byte, offset int) error {
	if rest[0] == '\n' {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: the line ends inside the object")
	}
	r, _ := utf8.DecodeRune(rest)
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: unexpected %q at byte %d", r, offset+1)
}
