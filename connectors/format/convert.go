package format

import (
	"math"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// converter turns one slot's cells into values. Each common type has a loop for
// its usual spelling, which leaves anything else to appendValue.
type converter struct {
	parser
	column types.Column
	slot   int
	loop   func(c *converter, g *group, v *batch.Vector)
	dates  dateCache
}

func newConverter(column types.Column, slot int, options *Options, settings *types.Settings) *converter {
	c := &converter{parser: parser{options: options, settings: settings}, column: column, slot: slot, loop: (*converter).values}
	switch t := column.Type; t {
	case types.Int2, types.Int4, types.Int8:
		c.loop = (*converter).integers
	case types.Text, types.Varchar:
		c.loop = (*converter).texts
	case types.Float4, types.Float8:
		if options.numbers.plain() {
			c.loop = (*converter).floats
		}
	case types.Date, types.Timestamp, types.TimestampTZ:
		if options.timeFormat(t) == nil {
			c.loop = (*converter).times
		}
	}
	return c
}

// convert appends the group's values to v. After the first group it makes room
// for ahead times as much again, so that v seldom has to move.
func (c *converter) convert(g *group, v *batch.Vector, ahead float64) {
	first := v.Len() == 0
	c.loop(c, g, v)
	if first && ahead > 0 {
		v.Bools, v.Ints, v.Floats = reserve(v.Bools, ahead), reserve(v.Ints, ahead), reserve(v.Floats, ahead)
		v.Decimals, v.Spans = reserve(v.Decimals, ahead), reserve(v.Spans, ahead)
		v.Offsets, v.Data = reserve(v.Offsets, ahead), reserve(v.Data, ahead)
	}
}

func reserve[T any](values []T, ahead float64) []T {
	const margin = 1.06
	return slices.Grow(values, int(float64(len(values))*ahead*margin))
}

func (c *converter) values(g *group, v *batch.Vector) {
	for row := range g.rows {
		c.appendValue(g, row, v)
	}
}

// appendValue converts any cell. One that fails leaves a NULL in its place.
func (c *converter) appendValue(g *group, row int, v *batch.Vector) {
	value, err := c.parse(g, g.cells[row*g.width+c.slot], c.column.Type)
	if err != nil {
		value = types.Null
		g.fail(row, InColumn(c.column.Name, err))
	} else if value.Null && c.column.NotNull {
		g.fail(row, NullError(c.column.Name))
	}
	v.Append(value)
}

// InColumn returns err with the name of the column that it is about.
func InColumn(name string, err error) error {
	named := *sqlerr.From(err)
	named.Message = `column "` + name + `": ` + named.Message
	return &named
}

// NullError is the error for NULL in a column that may not hold it.
func NullError(column string) error {
	return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", column)
}

func (c *converter) texts(g *group, v *batch.Vector) {
	v.Offsets = slices.Grow(v.Offsets, g.rows)
	for row, at := 0, c.slot; row < g.rows; row, at = row+1, at+g.width {
		cell, used := g.cells[at], len(v.Data)
		switch size := int(cell.end - cell.start); {
		case cell.kind == kindText && size <= padding && used+padding <= cap(v.Data):
			// A copy of fixed size has no branch to mispredict. What it adds is overwritten next.
			chunk := [padding]byte(g.data[cell.start:])
			*(*[padding]byte)(v.Data[used : used+padding]) = chunk
			v.Data = v.Data[:used+size]
		case cell.kind == kindNull && !c.column.NotNull:
			v.Nulls.Set(len(v.Offsets) - 1)
		default:
			text, err := g.text(cell)
			if err != nil || cell.kind == kindNull {
				c.appendValue(g, row, v)
				continue
			}
			v.Data = append(v.Data, text...)
		}
		v.Offsets = append(v.Offsets, int32(len(v.Data)))
	}
}

func (c *converter) integers(g *group, v *batch.Vector) {
	limit := uint64(math.MaxInt64) >> (64 - 8*c.column.Type.Size())
	v.Ints = slices.Grow(v.Ints, g.rows)
	for row, at := 0, c.slot; row < g.rows; row, at = row+1, at+g.width {
		cell := g.cells[at]
		start, sign := int(cell.start), int64(1)
		if g.data[start] == '-' {
			start, sign = start+1, -1
		}
		n := uint64(math.MaxUint64)
		if size := int(cell.end) - start; uint(size-1) < 8 {
			if digits := leadingDigits(word(g.data, start), size); nonDigits(digits) == 0 {
				n = eightDigits(digits)
			}
		} else if uint(size-9) < 8 {
			high, low := leadingDigits(word(g.data, start), size-8), word(g.data, start+size-8)^zeros
			if nonDigits(high)|nonDigits(low) == 0 {
				n = eightDigits(high)*1e8 + eightDigits(low)
			}
		}
		if n <= limit && cell.kind != kindNull {
			v.Ints = append(v.Ints, sign*int64(n))
		} else {
			c.appendValue(g, row, v)
		}
	}
}

func (c *converter) floats(g *group, v *batch.Vector) {
	v.Floats = slices.Grow(v.Floats, g.rows)
	for row, at := 0, c.slot; row < g.rows; row, at = row+1, at+g.width {
		if cell := g.cells[at]; cell.end > cell.start && (cell.kind == kindNumber || cell.kind == kindText) {
			if f, err := types.ParseFloat(c.column.Type, g.data[cell.start:cell.end]); err == nil {
				v.Floats = append(v.Floats, f)
				continue
			}
		}
		c.appendValue(g, row, v)
	}
}

func (c *converter) times(g *group, v *batch.Vector) {
	v.Ints = slices.Grow(v.Ints, g.rows)
	t, zone := c.column.Type, c.settings.Location()
	for row, at := 0, c.slot; row < g.rows; row, at = row+1, at+g.width {
		cell := g.cells[at]
		moment, ok := int64(0), cell.kind == kindText
		if ok {
			moment, ok = c.dates.parseISO(g.data, int(cell.start), int(cell.end), t.ID, zone)
		}
		if ok {
			v.Ints = append(v.Ints, moment)
		} else {
			c.appendValue(g, row, v)
		}
	}
}
