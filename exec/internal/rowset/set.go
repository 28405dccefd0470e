// Package rowset holds the current rows of a relation that changes, for one
// writer and any number of readers.
//
// Rows are only ever added, in columnar pages; a row that is replaced or deleted
// is stamped with the epoch of its death. A snapshot is therefore just an epoch
// and a length, costs nothing to take, and never holds the writer up for longer
// than one page. Dead rows go when Compact copies the live ones to a new set;
// the old one lives for as long as a snapshot of it does.
package rowset

import (
	"bytes"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/freshet-sql/freshet/exec/batch"
)

const (
	pageBits = 12
	pageRows = 1 << pageBits
	// pageBytes ends a page of large values early, well within a vector's limit.
	pageBytes = 64 << 20
)

// slot is a page's number and a row's within it, plus one; 0 is no row.
type slot uint32

func (s slot) split() (page, row int) { return int(s-1) >> pageBits, int(s-1) & (pageRows - 1) }

type page struct {
	rows   *batch.Builder
	copies []int64
	// died is the epoch in which each row went, or 0.
	died []uint64
	// older links, in each index, a row to the one before it with the same hash.
	older [][]slot
}

// Set is the rows of one relation.
type Set struct {
	shape Shape

	mu    sync.RWMutex
	pages []*page
	// newest maps, in each index, a key's hash to the last row added with it.
	newest     []map[uint64]slot
	end        slot
	epoch      uint64
	live, dead int64
	copies     int64
	scratch    keyScratch
}

type keyScratch struct{ wanted, held []byte }

// New returns an empty set.
func New(shape Shape) *Set {
	s := &Set{shape: shape, newest: make([]map[uint64]slot, shape.Indexes())}
	for i := range s.newest {
		s.newest[i] = map[uint64]slot{}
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
	}
}

func (s *Set) applyRange(b *batch.Batch, from, to int, effect *batch.Builder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch++
	note := func(columns []*batch.Vector, i int, count int64) {
		if effect != nil && count != 0 {
			effect.AppendRow(&batch.Batch{Columns: columns}, i, count)
		}
	}
	for i := from; i < to; i++ {
		count := b.Count(i)
		old := s.find(0, b.Columns, i, s.end, s.epoch, &s.scratch)
		switch s.shape.Identity {
		case ByKey:
			if old.Copies > 0 {
				if count > 0 && Same(old.Columns, old.Index, b.Columns, i) {
					continue
				}
				note(old.Columns, old.Index, -1)
				s.kill(old.slot)
			}
			if count > 0 {
				note(b.Columns, i, 1)
				s.add(b, i, 1)
			}
		case ByValue, ByArrival:
			count = max(count, -old.Copies)
			note(b.Columns, i, count)
			if old.Copies > 0 {
				s.kill(old.slot)
			}
			if old.Copies+count > 0 {
				s.add(b, i, old.Copies+count)
			}
		}
	}
}

func (s *Set) kill(at slot) {
	p, row := at.split()
	s.pages[p].died[row] = s.epoch
	s.copies -= s.pages[p].copies[row]
	s.live--
	s.dead++
}

func (s *Set) add(b *batch.Batch, i int, copies int64) {
	p := s.openPage()
	p.rows.AppendRow(b, i, 1)
	p.copies, p.died = append(p.copies, copies), append(p.died, 0)
	s.end = slot((len(s.pages)-1)<<pageBits + len(p.died))
	s.live++
	s.copies += copies
	for index, newest := range s.newest {
		var older slot
		var indexed bool
		if s.scratch.wanted, indexed = s.shape.AppendKey(s.scratch.wanted[:0], index, b.Columns, i); indexed {
			hash := xxh3.Hash(s.scratch.wanted)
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
	s.pages = append(s.pages, p)
	return p
}

func (p *page) full() bool {
	for _, v := range p.rows.Columns {
		if len(v.Data) > pageBytes {
			return true
		}
	}
	return len(p.died) == pageRows
}

func (p *page) aliveAt(row int, epoch uint64) bool { return p.died[row] == 0 || p.died[row] > epoch }

// match is a row that find found; Copies is 0 when there is none.
type match struct {
	Columns []*batch.Vector
	Index   int
	Copies  int64
	slot    slot
}

// find returns the row that has the key of row i, among those up to end and alive at epoch.
func (s *Set) find(index int, columns []*batch.Vector, i int, end slot, epoch uint64, keys *keyScratch) match {
	if index >= len(s.newest) {
		return match{}
	}
	var indexed bool
	if keys.wanted, indexed = s.shape.AppendKey(keys.wanted[:0], index, columns, i); !indexed {
		return match{}
	}
	for at := s.newest[index][xxh3.Hash(keys.wanted)]; at != 0; {
		number, row := at.split()
		p := s.pages[number]
		if at <= end {
			keys.held, _ = s.shape.AppendKey(keys.held[:0], index, p.rows.Columns, row)
			if same := bytes.Equal(keys.held, keys.wanted); same && p.aliveAt(row, epoch) {
				return match{p.rows.Columns, row, p.copies[row], at}
			} else if same {
				// A key's older rows died before this one was added.
				break
			}
		}
		at = p.older[index][row]
	}
	return match{}
}

// Compact returns the set itself, or a copy without the dead rows once they
// outnumber the live ones, which spreads the cost of copying over the changes.
func (s *Set) Compact() *Set {
	if s.dead <= max(s.live, pageRows) {
		return s
	}
	return s.Snapshot().Copy(s.shape)
}
