package derive

import (
	"slices"

	"github.com/freshet-sql/freshet/planner/internal/algebra"
)

// attribute is a value that each row has: a column, a column that was projected
// away, or something never computed, such as the identity of a row.
type attribute int

// dependency says that rows which agree in from, with NULL as a value, agree in to.
type dependency struct{ from, to []attribute }

// dependencies prove keys. Some columns are a key if they determine the
// attribute that identifies the row. Attributes outlive their columns, so a proof
// may pass through values that the output no longer shows.
//
// A value is copied to derive another, so its slices are never written in place.
type dependencies struct {
	list    []dependency
	count   int
	columns []attribute
	row     attribute
	// merged are the values that COALESCE of a full join's two keys would have.
	merged []mergedKey
}

type mergedKey struct{ left, right, value attribute }

const (
	// maxKeys is how many keys a node lists. Unique proves others too.
	maxKeys = 4
	// maxDependencies bounds the cost of a proof in a very large plan.
	maxDependencies = 2000
)

// fresh returns the dependencies of rows about which nothing is known.
func fresh(width int) dependencies {
	var d dependencies
	d.row = d.newAttribute()
	d.addColumns(width)
	return d
}

func (d *dependencies) newAttribute() attribute {
	d.count++
	return attribute(d.count - 1)
}

func (d *dependencies) add(from []attribute, to ...attribute) {
	d.list = append(slices.Clip(d.list), dependency{from, to})
}

// addColumns appends columns about which nothing is known, and returns them.
func (d *dependencies) addColumns(count int) []attribute {
	added := make([]attribute, count)
	for i := range added {
		added[i] = d.newAttribute()
	}
	d.add([]attribute{d.row}, added...)
	d.columns = slices.Concat(d.columns, added)
	return added
}

// multiply starts a new row identity, for an operator that makes several rows of
// one. It returns the old identity.
func (d *dependencies) multiply() attribute {
	old := d.row
	d.row = d.newAttribute()
	d.add([]attribute{d.row}, old)
	return old
}

func (d *dependencies) of(columns []int) []attribute {
	return algebra.Map(columns, func(c int) attribute { return d.columns[c] })
}

func (d *dependencies) declareKey(columns []int) { d.add(d.of(columns), d.row) }

// closure returns, for each attribute, whether the given ones determine it.
func (d *dependencies) closure(given []attribute) []bool {
	known := make([]bool, d.count)
	isKnown := func(a attribute) bool { return known[a] }
	for _, a := range given {
		known[a] = true
	}
	for grew := true; grew; {
		grew = false
		for _, dep := range d.list {
			if !algebra.Every(dep.from, isKnown) {
				continue
			}
			for _, a := range dep.to {
				grew, known[a] = grew || !known[a], true
			}
		}
	}
	return known
}

// Unique reports whether no two rows agree in the columns.
func (d *dependencies) Unique(columns []int) bool { return d.closure(d.of(columns))[d.row] }

// Constant reports whether all rows agree in the columns.
func (d *dependencies) Constant(columns []int) bool {
	known := d.closure(nil)
	return algebra.Every(d.of(columns), func(a attribute) bool { return known[a] })
}

// Keys returns some minimal keys.
func (d *dependencies) Keys() [][]int { return d.KeysAmong(algebra.Range(0, len(d.columns))) }

// KeysAmong returns some minimal keys made of the given columns. Earlier columns are preferred.
func (d *dependencies) KeysAmong(columns []int) [][]int {
	first, ok := d.minimise(columns)
	if !ok {
		return nil
	}
	keys := [][]int{first}
	for _, avoided := range first {
		key, ok := d.minimise(without(columns, avoided))
		if ok && len(keys) < maxKeys && !slices.ContainsFunc(keys, func(k []int) bool { return slices.Equal(k, key) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d *dependencies) minimise(columns []int) (key []int, ok bool) {
	if !d.Unique(columns) {
		return nil, false
	}
	key = append([]int{}, columns...)
	for _, c := range slices.Backward(columns) {
		if smaller := without(key, c); d.Unique(smaller) {
			key = smaller
		}
	}
	return key, true
}

func without(columns []int, column int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return c == column })
}

// bound forgets all but the keys, once there is too much to search.
func (d *dependencies) bound() {
	if len(d.list) <= maxDependencies {
		return
	}
	keys := d.Keys()
	*d = fresh(len(d.columns))
	for _, key := range keys {
		d.declareKey(key)
	}
}

// absorb adds another row's columns and dependencies, and returns its identity.
// Its dependencies hold only among rows that agree in the given attributes.
func (d *dependencies) absorb(other *dependencies, given ...attribute) attribute {
	offset := attribute(d.count)
	shift := func(list []attribute) []attribute {
		return algebra.Map(list, func(a attribute) attribute { return a + offset })
	}
	d.list = slices.Concat(d.list, algebra.Map(other.list, func(dep dependency) dependency {
		return dependency{append(shift(dep.from), given...), shift(dep.to)}
	}))
	d.merged = slices.Concat(d.merged, algebra.Map(other.merged, func(m mergedKey) mergedKey {
		return mergedKey{m.left + offset, m.right + offset, m.value + offset}
	}))
	d.count, d.columns = d.count+other.count, slices.Concat(d.columns, shift(other.columns))
	return other.row + offset
}
