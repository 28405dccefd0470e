package batch

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/sql/types"
)

var everyLayout = []types.Type{types.Bool, types.Int8, types.Float8, types.Numeric, types.Interval, types.Text}

type signedRow struct {
	Count  int64
	Values []string
}

func randomBatch(random *rand.Rand, rows int) *Batch {
	b := NewBuilder(everyLayout)
	for range rows {
		n := random.Int64N(1000)
		value := types.Value{
			Bool: n%2 == 0, Int: n, Float: float64(n), Decimal: types.DecimalFromInt(n),
			Span: types.Span{Days: int32(n)}, Bytes: []byte("abcdef")[:n%7],
		}
		for _, v := range b.Columns {
			value.Null = random.IntN(4) == 0
			v.Append(value)
		}
		b.EndRow([]int64{1, 1, -1, 3}[random.IntN(4)])
	}
	return b.Finish()
}

func rowsOf(batches ...*Batch) (rows []signedRow) {
	for _, b := range batches {
		for i := range b.N {
			row := signedRow{Count: b.Count(i)}
			for c := range b.Columns {
				row.Values = append(row.Values, string(AppendKey(nil, b.Columns[c:c+1], i)))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func TestReshapingKeepsEveryValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		b := randomBatch(random, 1+random.IntN(200))
		want, cut := rowsOf(b), random.IntN(b.N+1)
		front, back := b.Slice(0, cut), b.Slice(cut, b.N)
		reversed := make([]int32, b.N)
		for i := range reversed {
			reversed[i] = int32(b.N - 1 - i)
		}
		for name, got := range map[string][]signedRow{
			"Slice": rowsOf(front, back), "Concat": rowsOf(Concat([]*Batch{front, back})),
			"Take": rowsOf(b.Take(reversed).Take(reversed)), "Negate": rowsOf(b.Negate().Negate()),
		} {
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s changed the rows, cut at %d of %d", name, cut, b.N)
			}
		}
	}
}

func TestCopiesSpellsOutCounts(t *testing.T) {
	b := New(2, &Vector{Type: types.Int8, Ints: []int64{7, 8}}).WithCounts([]int64{Rows + 1, -2})
	sums := map[int64]int64{}
	for piece := range b.Copies() {
		for i, value := range piece.Columns[0].Ints {
			if count := piece.Count(i); count != 1 && count != -1 || piece.N > Rows {
				t.Fatalf("a piece of %d rows has count %d", piece.N, count)
			}
			sums[value] += piece.Count(i)
		}
	}
	if sums[7] != Rows+1 || sums[8] != -2 {
		t.Fatalf("got %v", sums)
	}
}

type numbering struct{}

func (numbering) Locate(row int) Place { return Place{Raw: []byte{byte(row)}} }

func TestOriginFollowsItsRows(t *testing.T) {
	b := &Batch{N: 10, Origin: &Origin{Locator: numbering{}}}
	b = b.Slice(2, 9).Take([]int32{6, 0, 3}).Slice(1, 3)
	if got := slices.Concat(b.Origin.Locate(0).Raw, b.Origin.Locate(1).Raw); !slices.Equal(got, []byte{2, 5}) {
		t.Fatalf("got rows %v, want 2 and 5", got)
	}
}
