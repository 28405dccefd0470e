// Package rowset holds the current rows of a relation that changes, for one
// writer and any number of readers.
//
// Rows are only ever added, in columnar pages; a row that is replaced or deleted
// is stamped with the epoch of its death. A snapshot is therefore just an epoch
// and a length, costs nothing to take, and never holds the writer up for longer
// than one page. Dead rows go when Compact copies the live ones to a new set;
// the old one lives for as long as a snapshot of it does.
//
// Under a budget the oldest pages move to scratch space. The indexes do not.
package rowset

import (
	"bytes"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/freshet-sql/freshet/exec/batch"
)

// slot is a page's number and a row's within it, plus one; 0 is no row.
type slot uint32

func (s slot) split() (page, row int) { return int(s-1) >> pageBits, int(s-1) & (pageRows - 1) }

// Set is the rows of one relation.
type Set struct {
	shape Shape

	mu    sync.RWMutex
	pages []*page
	// newest maps, in each index, a key's hash to the last row added with it.
	newest []map[uint32]slot
	end    slot
	// epoch counts the rows that have died.
	epoch   uint32
	live    int64
	copies  int64
	scratch keyScratch
	// held is nil without a budget. Only the writer uses it.
	held *holdings
}

type keyScratch struct{ wanted, held []byte }

// New returns an empty set.
func New(shape Shape) *Set {
	s := &Set{shape: shape, newest: make([]map[uint32]slot, shape.Indexes())}
	for i := range s.newest {
		s.newest[i] = map[uint32]slot{}
	}
	return s
}

// Apply changes the set by b's rows, in order. By key, a positive row replaces
// the one with its key and a negative one deletes it; by value, counts add up.
// What really changed is added to effect, if given, as signed rows.
func (s *Set) Apply(b *batch.Batch, effect *batch.Builder) {
	b = s.shape.Fit(b)
	for from := 0; from < b.N; from += pageRows {
		s.applyRange(b, from, min(from+pageRows, b.N), effect)
		s.balance()
	}
}

func (s *Set) applyRange(b *batch.Batch, from, to int, effect *batch.Builder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	notes := effects{to: effect, input: b}
	defer notes.flush()
	for i := from; i < to; i++ {
		count := b.Count(i)
		old := s.find(0, b.Columns, i, s.end, s.epoch, &s.scratch)
		switch s.shape.Identity {
		case ByKey:
			if old.Copies > 0 {
				if count > 0 && Same(old.Columns, old.Index, b.Columns, i) {
					continue
				}
				notes.other(old.Columns, old.Index, -1)
				s.kill(old)
			}
			if count > 0 {
				notes.own(i, 1)
				s.add(b, i, 1)
			}
		case ByValue, ByArrival:
			count = max(count, -old.Copies)
			notes.own(i, count)
			if old.Copies > 0 {
				s.kill(old)
			}
			if old.Copies+count > 0 {
				s.add(b, i, old.Copies+count)
			}
		}
	}
}

func (s *Set) kill(old match) {
	p, row := old.slot.split()
	s.epoch++
	s.pages[p].kill(row, s.epoch)
	s.copies -= old.Copies
	s.live--
}

func (s *Set) add(b *batch.Batch, i int, copies int64) {
	p := s.openPage()
	p.rows.AppendRow(b, i, 1)
	p.copies, p.n = append(p.copies, copies), p.n+1
	s.end = slot((len(s.pages)-1)<<pageBits + p.n)
	s.live++
	s.copies += copies
	for index, newest := range s.newest {
		var older slot
		var indexed bool
		if s.scratch.wanted, indexed = s.shape.AppendKey(s.scratch.wanted[:0], index, b.Columns, i); indexed {
			hash := hashOf(s.scratch.wanted)
			older, newest[hash] = newest[hash], s.end
		}
		p.older[index] = append(p.older[index], older)
	}
}

func (s *Set) openPage() *page {
	if n := len(s.pages); n > 0 && !s.pages[n-1].full() {
		return s.pages[n-1]
	}
	p := &page{rows: batch.NewBuilder(s.shape.Types), older: make([][]slot, len(s.newest))}
	if len(s.pages) > 0 {
		// A set that has filled one page will likely fill the next.
		for c, t := range s.shape.Types {
			p.rows.Columns[c] = batch.NewVector(t, pageRows)
		}
	}
	s.pages = append(s.pages, p)
	return p
}

func hashOf(key []byte) uint32 { return uint32(xxh3.Hash(key)) }

// match is a row that find found; Copies is 0 when there is none.
type match struct {
	Columns []*batch.Vector
	Index   int
	Copies  int64
	slot    slot
}

// find returns the row that has the key of row i, among those up to end and alive at epoch.
func (s *Set) find(index int, columns []*batch.Vector, i int, end slot, epoch uint32, keys *keyScratch) match {
	if index >= len(s.newest) {
		return match{}
	}
	var indexed bool
	if keys.wanted, indexed = s.shape.AppendKey(keys.wanted[:0], index, columns, i); !indexed {
		return match{}
	}
	for at := s.newest[index][hashOf(keys.wanted)]; at != 0; {
		number, row := at.split()
		found, older := s.pages[number].row(row, index)
		if at <= end {
			keys.held, _ = s.shape.AppendKey(keys.held[:0], index, found.Columns, found.Index)
			if same := bytes.Equal(keys.held, keys.wanted); same && s.pages[number].aliveAt(row, epoch) {
				found.slot = at
				return found
			} else if same {
				// A key's older rows died before this one was added.
				break
			}
		}
		at = older
	}
	return match{}
}

// Compact returns the set itself, or a copy without the dead rows once they
// outnumber the live ones, which spreads the cost of copying over the changes.
func (s *Set) Compact() *Set {
	if int64(s.epoch) <= max(s.live, pageRows) {
		return s
	}
	return s.Snapshot().Copy(s.shape)
}
