package accumulate

import (
	"math"
	"sort"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// ranking is the values of one group that are not NULL, in order.
type ranking struct {
	values []types.Value
	// through counts, for each value, its rows and those before it.
	through []int64
}

func (r *ranking) load(b *bag, entries []int32, column int) {
	r.values, r.through = r.values[:0], r.through[:0]
	var rows int64
	for _, id := range entries {
		if value := b.values[column].Value(id); !value.Null {
			rows += b.entries[id].count
			r.values, r.through = append(r.values, value), append(r.through, rows)
		}
	}
}

func (r *ranking) rows() float64 { return float64(r.through[len(r.through)-1]) }

// at returns the value of a row, counted from 0.
func (r *ranking) at(row float64) types.Value {
	return r.values[sort.Search(len(r.through), func(i int) bool { return r.through[i] > int64(row) })]
}

func checkFraction(fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
}

// percentiles returns the builder of a function whose arguments are a fraction, or an array of them, and the value.
func percentiles(pick func(r *ranking, t types.Type, fraction float64) (types.Value, error)) func(*call) {
	return func(c *call) {
		b := keep(c, newBag(c, c.args, bagRules{order: c.order}))
		var r ranking
		one := func(fraction types.Value) (types.Value, error) {
			if err := checkFraction(fraction.Float); err != nil || fraction.Null {
				return types.Null, err
			}
			return pick(&r, c.args[1], fraction.Float)
		}
		c.eachGroup(func(g int32) (_ types.Value, err error) {
			entries := b.sorted(g)
			if r.load(b, entries, 1); len(r.values) == 0 {
				return types.Null, nil
			}
			fractions := b.values[0].Value(entries[0])
			if !c.args[0].Array {
				return one(fractions)
			}
			results := types.Elements(types.Float8, fractions)
			for i := range results {
				if results[i], err = one(results[i]); err != nil {
					return types.Null, err
				}
			}
			return types.MakeArray(c.args[1], results), nil
		})
	}
}

func discrete(r *ranking, _ types.Type, fraction float64) (types.Value, error) {
	return r.at(max(math.Ceil(fraction*r.rows())-1, 0)), nil
}

func interpolate(r *ranking, t types.Type, fraction float64) (types.Value, error) {
	row, part := math.Modf(fraction * (r.rows() - 1))
	low := r.at(row)
	if part == 0 {
		return low, nil
	}
	high := r.at(row + 1)
	if t.ID == types.Float8ID {
		return types.FloatValue(low.Float + float64(part*(high.Float-low.Float))), nil
	}
	step, err := low.Span.Neg()
	if err == nil {
		step, err = high.Span.Add(step)
	}
	if err == nil {
		step, err = step.Scale(func(x float64) float64 { return x * part })
	}
	if err == nil {
		step, err = step.Add(low.Span)
	}
	return types.Value{Span: step}, err
}

// buildMode builds mode, which is the first in order of the commonest values.
func buildMode(c *call) {
	b := keep(c, newBag(c, c.args, bagRules{order: c.order}))
	var r ranking
	c.eachGroup(func(g int32) (types.Value, error) {
		r.load(b, b.sorted(g), 0)
		best, most := types.Null, int64(0)
		// Values such as 1.0 and 1.00 are equal, but have an entry each.
		first, before := 0, int64(0)
		for i, value := range r.values {
			if types.Compare(c.args[0], r.values[first], value) != 0 {
				first, before = i, r.through[i-1]
			}
			if rows := r.through[i] - before; rows > most {
				best, most = r.values[first], rows
			}
		}
		return best, nil
	})
}
