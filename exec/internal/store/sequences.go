package store

import (
	"maps"
	"sync"

	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// sequences hands out values at once, outside any transaction, and logs them
// ahead of the next record that is committed.
type sequences struct {
	mu    sync.Mutex
	last  map[catalog.ID]int64
	dirty map[catalog.ID]int64
}

// NextValue advances a sequence.
func (s *Store) NextValue(sequence *catalog.Sequence) (int64, error) {
	q := &s.sequences
	q.mu.Lock()
	defer q.mu.Unlock()
	value := sequence.Start
	if last, used := q.last[sequence.ID]; used {
		value = last + sequence.Increment
		if value > sequence.Max || (value < last) != (sequence.Increment < 0) {
			return 0, sqlerr.New(sqlerr.SequenceLimitExceeded,
				"nextval: reached maximum value of sequence %q (%d)", sequence.Name, sequence.Max)
		}
	}
	q.set(sequence.ID, value)
	return value, nil
}

// SetValue makes value the last that a sequence gave.
func (s *Store) SetValue(sequence catalog.ID, value int64) {
	s.sequences.mu.Lock()
	defer s.sequences.mu.Unlock()
	s.sequences.set(sequence, value)
}

// RestartSequence makes a sequence start again, and returns the function that undoes that.
func (s *Store) RestartSequence(sequence *catalog.Sequence) (undo func()) {
	s.sequences.mu.Lock()
	defer s.sequences.mu.Unlock()
	last, used := s.sequences.last[sequence.ID]
	if !used {
		return func() {}
	}
	s.sequences.set(sequence.ID, sequence.Start-sequence.Increment)
	return func() { s.SetValue(sequence.ID, last) }
}

// ForgetSequence resets a sequence whose creation was rolled back, as its ID will be used again.
func (s *Store) ForgetSequence(sequence catalog.ID) {
	s.sequences.mu.Lock()
	defer s.sequences.mu.Unlock()
	delete(s.sequences.last, sequence)
	delete(s.sequences.dirty, sequence)
}

func (q *sequences) set(id catalog.ID, value int64) {
	if q.dirty == nil {
		q.dirty = map[catalog.ID]int64{}
	}
	q.last[id], q.dirty[id] = value, value
}

// unlogged returns a record of the values given since the last one, or nil.
func (q *sequences) unlogged() *Pending {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.dirty) == 0 {
		return nil
	}
	p := &Pending{record: &Record{Sequences: q.dirty}, done: make(chan struct{})}
	// A map of numbers always encodes.
	p.data, _ = p.record.encode()
	q.dirty = nil
	return p
}

func (q *sequences) markUnlogged(values map[catalog.ID]int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	newer := q.dirty
	q.dirty = maps.Clone(values)
	maps.Copy(q.dirty, newer)
}
