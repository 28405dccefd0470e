// Package hashtable turns keys into dense ids, a vector at a time, so that an
// operator can keep its state in flat slices by id.
package hashtable

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/slab"
	"github.com/freshet-sql/freshet/sql/types"
)

// Missing is the id of a key that is not in the table.
const Missing int32 = -1

const (
	minSlots = 8
	// cachedSlots is about as many slots as stay in the processor's cache.
	cachedSlots = 1 << 15
)

// Table is a set of keys, each with an id. NULL is a value like any other, and
// a key may have no columns. Ids count from 0 in order of arrival, except that
// the id of a deleted key is used again first.
//
// It is open addressing with linear probing, at most half full, and holds no
// pointers. One goroutine owns a Table.
type Table struct {
	// A slot is 0, or a key's tag above its id. The tag's low bits are its home.
	slots []uint64
	// tags holds each id's tag, or 0 when the id is free.
	tags  []uint32
	free  []int32
	keys  slab.Rows
	exact bool
	// oneInt says that keys are a single integer, and that none has been NULL.
	oneInt bool

	hashes []uint64
	added  []int32
	key    []byte
	warmth uint64
}

// New returns a table in which keys that are not distinct are the same. It
// keeps the first spelling of each: of 1.5 and 1.50, whichever came first.
func New(keys []types.Type) *Table {
	return &Table{
		slots:  make([]uint64, minSlots),
		keys:   slab.NewRows(keys),
		oneInt: len(keys) == 1 && keys[0].Layout() == types.IntLayout,
	}
}

// NewExact returns a table in which only identical keys are the same, as a
// multiset of whole rows needs.
func NewExact(keys []types.Type) *Table {
	t := New(keys)
	t.exact = true
	return t
}

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.tags) - len(t.free) }

// Limit returns a number above every id.
func (t *Table) Limit() int { return len(t.tags) }

// Has reports whether id belongs to a key.
func (t *Table) Has(id int32) bool { return t.tags[id] != 0 }

// Keys returns the keys by id, for reading.
func (t *Table) Keys() slab.Rows { return t.keys }

// IDs returns the id of every key, in rising order.
func (t *Table) IDs() []int32 {
	ids := make([]int32, 0, t.Len())
	for id, tag := range t.tags {
		if tag != 0 {
			ids = append(ids, int32(id))
		}
	}
	return ids
}

// Size returns the bytes that the table takes in memory.
func (t *Table) Size() int { return 8*len(t.slots) + 4*(len(t.tags)+len(t.free)) + t.keys.Size() }

// Insert returns the id of each of the n rows, reusing the memory of ids, and
// adds the keys that are missing.
func (t *Table) Insert(keys []*batch.Vector, n int, ids []int32) []int32 {
	t.added = t.added[:0]
	return t.probe(keys, slab.Resize(ids, n), true)
}

// Added returns, in order, the rows that added a key in the last Insert.
func (t *Table) Added() []int32 { return t.added }

// Find is like Insert, but gives Missing for a key that is not in the table.
func (t *Table) Find(keys []*batch.Vector, n int, ids []int32) []int32 {
	return t.probe(keys, slab.Resize(ids, n), false)
}

func (t *Table) probe(keys []*batch.Vector, ids []int32, insert bool) []int32 {
	ints := t.oneInt && len(keys[0].Nulls) == 0
	large := len(t.slots) > cachedSlots
	if large || !ints {
		t.hashRows(keys, len(ids))
	}
	if large {
		t.warm()
	}
	if ints {
		t.probeInts(keys, ids, insert)
		return ids
	}
	for row, hash := range t.hashes {
		tag, mask := tagOf(hash), uint32(len(t.slots)-1)
		for at := tag & mask; ; at = (at + 1) & mask {
			slot := t.slots[at]
			if slot == 0 {
				ids[row] = t.miss(insert, at, tag, keys, row)
				break
			}
			if uint32(slot>>32) == tag && t.same(int32(slot), keys, row) {
				ids[row] = int32(slot)
				break
			}
		}
	}
	return ids
}

func (t *Table) probeInts(keys []*batch.Vector, ids []int32, insert bool) {
	slots, stored, seed := t.slots, t.keys[0].Ints(), wordSeed
	for row, key := range keys[0].Ints[:len(ids)] {
		tag, mask := tagOf(mix(seed, uint64(key))), uint32(len(slots)-1)
		for at := tag & mask; ; at = (at + 1) & mask {
			slot := slots[at]
			if uint32(slot>>32) == tag && stored[uint32(slot)] == key {
				ids[row] = int32(slot)
				break
			}
			if slot == 0 {
				ids[row] = t.miss(insert, at, tag, keys, row)
				slots, stored = t.slots, t.keys[0].Ints()
				break
			}
		}
	}
}

// warm reads each row's home slot. These loads do not wait for one another, so
// their cache misses overlap, which those of the probing loop cannot.
func (t *Table) warm() {
	slots, mask, sum := t.slots, uint32(len(t.slots)-1), uint64(0)
	for _, hash := range t.hashes {
		sum += slots[tagOf(hash)&mask]
	}
	t.warmth = sum
}

func (t *Table) same(id int32, keys []*batch.Vector, row int) bool {
	if t.exact {
		return t.keys.Identical(id, keys, row)
	}
	return t.keys.Equal(id, keys, row)
}

// miss returns the id of a row whose probe ended at an empty slot.
func (t *Table) miss(insert bool, at, tag uint32, keys []*batch.Vector, row int) int32 {
	if !insert {
		return Missing
	}
	id := int32(len(t.tags))
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
	} else {
		t.tags = slab.Extend(t.tags, int(id)+1)
	}
	t.tags[id] = tag
	t.keys.Set(id, keys, row)
	t.oneInt = t.oneInt && !keys[0].IsNull(row)
	t.added = append(t.added, int32(row))
	t.slots[at] = uint64(tag)<<32 | uint64(id)
	if 2*t.Len() > len(t.slots) {
		t.rehash(2 * len(t.slots))
	}
	return id
}

func (t *Table) rehash(size int) {
	slots, mask := make([]uint64, size), uint32(size-1)
	for _, slot := range t.slots {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) & mask
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	t.slots = slots
}

// Delete removes a key. Its id may belong to another after the next Insert.
func (t *Table) Delete(id int32) {
	mask := uint32(len(t.slots) - 1)
	hole := t.tags[id] & mask
	for t.slots[hole] != uint64(t.tags[id])<<32|uint64(id) {
		if t.slots[hole] == 0 {
			panic("hashtable: deleting a key that is not in the table")
		}
		hole = (hole + 1) & mask
	}
	// Later keys of the same run move back, so that no tombstone is needed.
	for at := (hole + 1) & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if home := uint32(t.slots[at]>>32) & mask; (at-home)&mask >= (at-hole)&mask {
			t.slots[hole], hole = t.slots[at], at
		}
	}
	t.slots[hole], t.tags[id] = 0, 0
	t.keys.Clear(id)
	t.free = append(t.free, id)
	if len(t.slots) > cachedSlots && 16*t.Len() < len(t.slots) {
		t.rehash(len(t.slots) / 4)
	}
}

// Reset removes every key, and keeps the memory. Ids start from 0 again.
func (t *Table) Reset() {
	for id := range t.tags {
		t.keys.Clear(int32(id))
	}
	clear(t.slots)
	t.tags, t.free = t.tags[:0], t.free[:0]
}
