// Package arrowbatch converts between batches and Apache Arrow records, for
// programs that embed Freshet. Columns of bigint, double precision, time, the
// timestamps, text and bytea have Arrow's layout already, and are not copied.
package arrowbatch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

// CountColumn names the column of signed counts that a record may end with.
const CountColumn = "_count"

var arrowTypes = map[types.Type]arrow.DataType{
	types.Bool: arrow.FixedWidthTypes.Boolean, types.Bytea: arrow.BinaryTypes.Binary,
	types.Int2: arrow.PrimitiveTypes.Int16, types.Int4: arrow.PrimitiveTypes.Int32, types.Int8: arrow.PrimitiveTypes.Int64,
	types.Float4: arrow.PrimitiveTypes.Float32, types.Float8: arrow.PrimitiveTypes.Float64,
	types.Date: arrow.FixedWidthTypes.Date32, types.Time: arrow.FixedWidthTypes.Time64us,
	types.Timestamp: &arrow.TimestampType{Unit: arrow.Microsecond}, types.TimestampTZ: arrow.FixedWidthTypes.Timestamp_us,
}

// Type returns the Arrow type of a SQL type. One that Arrow cannot hold exactly,
// such as interval or a numeric with no scale, is a string of its text form.
func Type(t types.Type) arrow.DataType {
	if precision, scale, ok := t.PrecisionScale(); ok && !t.Array && scale >= 0 && precision <= decimal128.MaxPrecision {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	} else if known, ok := arrowTypes[t.Base()]; ok {
		return known
	}
	return arrow.BinaryTypes.String
}

// Record returns b as a record with the given columns, and CountColumn if b has counts.
func Record(b *batch.Batch, columns []types.Column) (arrow.Record, error) {
	vectors := b.Columns
	if b.Counts != nil {
		columns = append(slices.Clip(columns), types.Column{Name: CountColumn, Type: types.Int8, NotNull: true})
		vectors = append(slices.Clip(vectors), &batch.Vector{Type: types.Int8, Ints: b.Counts})
	}
	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for n, column := range columns {
		fields[n] = arrow.Field{Name: column.Name, Type: Type(column.Type), Nullable: !column.NotNull}
		values, err := buffers(vectors[n], fields[n].Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
		valid := bitmap(b.N, func(i int) bool { return !vectors[n].IsNull(i) })
		all := []*memory.Buffer{memory.NewBufferBytes(valid)}
		for _, buffer := range values {
			all = append(all, memory.NewBufferBytes(buffer))
		}
		arrays[n] = array.MakeFromData(array.NewData(fields[n].Type, b.N, all, nil, b.N-bitutil.CountSetBits(valid, 0, b.N), 0))
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(b.N)), nil
}

func bitmap(n int, set func(i int) bool) []byte {
	bits := make([]byte, bitutil.BytesForBits(int64(n)))
	for i := range n {
		bitutil.SetBitTo(bits, i, set(i))
	}
	return bits
}

func narrow[To int16 | int32 | float32, From int64 | float64](values []From) [][]byte {
	narrowed := make([]To, len(values))
	for i, value := range values {
		narrowed[i] = To(value)
	}
	return [][]byte{arrow.GetBytes(narrowed)}
}

func buffers(v *batch.Vector, as arrow.DataType) ([][]byte, error) {
	switch as.ID() {
	case arrow.BOOL:
		return [][]byte{bitmap(len(v.Bools), func(i int) bool { return v.Bools[i] })}, nil
	case arrow.INT16:
		return narrow[int16](v.Ints), nil
	case arrow.INT32, arrow.DATE32:
		for i, days := range v.Ints {
			if types.IsInfinite(days) && !v.IsNull(i) {
				return nil, errors.New("an infinite date has no Arrow form")
			}
		}
		return narrow[int32](v.Ints), nil
	case arrow.FLOAT32:
		return narrow[float32](v.Floats), nil
	case arrow.FLOAT64:
		return [][]byte{arrow.GetBytes(v.Floats)}, nil
	case arrow.DECIMAL128:
		return decimals(v, as.(*arrow.Decimal128Type).Scale)
	case arrow.STRING, arrow.BINARY:
		v = asText(v)
		return [][]byte{arrow.GetBytes(v.Offsets), v.Data}, nil
	default:
		return [][]byte{arrow.GetBytes(v.Ints)}, nil
	}
}

func decimals(v *batch.Vector, scale int32) ([][]byte, error) {
	numbers := make([]decimal128.Num, v.Len())
	for i, d := range v.Decimals {
		if v.IsNull(i) {
			continue
		}
		scaled, err := d.Round(scale)
		if err != nil || !d.IsFinite() {
			return nil, fmt.Errorf("%s has no Arrow form", d)
		}
		numbers[i] = decimal128.New(scaled.Hi, scaled.Lo)
	}
	return [][]byte{arrow.GetBytes(numbers)}, nil
}

func asText(v *batch.Vector) *batch.Vector {
	text := batch.NewVector(types.Text, v.Len())
	if slices.Contains([]types.Type{types.Text, types.Varchar, types.JSON, types.JSONB, types.Bytea}, v.Type.Base()) {
		if v.Offsets[0] == 0 {
			return v
		}
		// Arrow's IPC writer needs offsets that start at 0.
		text.AppendRange(v, 0, v.Len())
		return text
	}
	for i := range v.Len() {
		if !v.IsNull(i) {
			text.Data = types.AppendText(text.Data, v.Type, v.Value(i), nil)
		}
		text.EndBytes()
	}
	return text
}

// Batch copies a record whose columns are those that Record would give.
func Batch(record arrow.Record, columns []types.Column) (*batch.Batch, error) {
	b := batch.New(int(record.NumRows()))
	if last := int(record.NumCols()) - 1; last == len(columns) && record.ColumnName(last) == CountColumn {
		counts, err := vector(record.Column(last), types.Int8)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", CountColumn, err)
		}
		b.Counts = counts.Ints
	} else if last+1 != len(columns) {
		return nil, fmt.Errorf("the record has %d columns, not %d", last+1, len(columns))
	}
	for n, column := range columns {
		v, err := vector(record.Column(n), column.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
		b.Columns = append(b.Columns, v)
	}
	return b, nil
}

func vector(from arrow.Array, t types.Type) (*batch.Vector, error) {
	if want := Type(t); !arrow.TypeEqual(from.DataType(), want) {
		return nil, fmt.Errorf("%s needs Arrow's %s, not %s", t, want, from.DataType())
	}
	v := batch.NewVector(t, from.Len())
	for i := range from.Len() {
		if from.IsNull(i) {
			v.AppendNull()
			continue
		}
		value, err := valueAt(from, i, t)
		if err != nil {
			return nil, err
		}
		v.Append(value)
	}
	return v, nil
}

func valueAt(from arrow.Array, i int, t types.Type) (types.Value, error) {
	switch a := from.(type) {
	case *array.Boolean:
		return types.BoolValue(a.Value(i)), nil
	case *array.Int16:
		return types.IntValue(int64(a.Value(i))), nil
	case *array.Int32, *array.Date32:
		return types.IntValue(int64(arrow.GetValues[int32](a.Data(), 1)[i])), nil
	case *array.Float32:
		return types.FloatValue(float64(a.Value(i))), nil
	case *array.Float64:
		return types.FloatValue(a.Value(i)), nil
	case *array.Decimal128:
		d, err := types.DecimalFromBig(a.Value(i).BigInt(), a.DataType().(*arrow.Decimal128Type).Scale)
		return types.Value{Decimal: d}, err
	case *array.Binary:
		return types.Value{Bytes: a.Value(i)}, nil
	case *array.String:
		return types.Parse(t, []byte(a.Value(i)), nil)
	default:
		return types.IntValue(arrow.GetValues[int64](a.Data(), 1)[i]), nil
	}
}
