package format

import (
	"bytes"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// worthwhileRun is how many lines a shape must match for the try to have paid.
	worthwhileRun = 3
	// maxPatience is the most lines that pass between tries at a shape that keeps failing.
	maxPatience = 255
)

// jsonScanner scans JSON Lines. Most lines have the shape of the one before,
// and are matched against it. Failing that they are matched by their keys, and
// failing that they are parsed.
type jsonScanner struct {
	keys  keyTable
	shape shape
	// misses grows while the shape matches little, and wait is how many lines
	// are to pass before it is tried again.
	misses, wait int
	// named holds, by slot, the end of the last key that named its column exactly.
	named []int32
}

func newJSONScanner(names *Names, schema Schema) *jsonScanner {
	return &jsonScanner{
		keys:  keyTable{names: names, slots: schema.slots()},
		named: make([]int32, firstColumnSlot+len(schema.Read)),
	}
}

func (s *jsonScanner) scan(g *group, pos int) int {
	clear(s.named)
	for pos < g.end && g.rows < groupRows {
		if pos >= g.window.to {
			g.advance(pos)
		}
		rows, stuck := 0, false
		switch {
		case s.wait == 0:
			rows, pos, stuck = s.match(g, pos, s.shape.steps, groupRows)
			s.backOff(rows, stuck)
		case s.wait == 1 && s.misses > 0:
			// Only now, so that one odd line does not displace a shape that has been matching.
			pos, s.wait = s.parseLine(g, pos, true), 0
		default:
			if rows, pos, stuck = s.match(g, pos, nil, max(s.wait-1, 1)); stuck {
				pos, rows = s.parseLine(g, pos, false), rows+1
			}
			s.wait -= rows
		}
	}
	return pos
}

// match takes up to limit lines, and reports whether it stopped at one that it could not.
func (s *jsonScanner) match(g *group, pos int, steps []step, limit int) (rows, next int, stuck bool) {
	limit = min(limit, groupRows-g.rows)
	rows, next = g.loops.match(steps, &s.keys, g.data, pos, &g.window, g.cells[g.rows*g.width:(g.rows+limit)*g.width], g.width)
	g.rows += rows
	if stuck = rows < limit && next < g.window.to; stuck {
		clear(g.row(g.rows))
	}
	return rows, next, stuck
}

// backOff makes tries at the shape rarer while they hardly match.
func (s *jsonScanner) backOff(matched int, stuck bool) {
	if matched >= worthwhileRun {
		s.misses = 0
	} else if stuck {
		s.misses = min(2*s.misses+1, maxPatience)
	}
	if stuck {
		s.wait = max(s.misses, 1)
	}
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
