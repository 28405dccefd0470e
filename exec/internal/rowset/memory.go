package rowset

import (
	"runtime"

	"github.com/freshet-sql/freshet/exec/internal/scratch"
	"github.com/freshet-sql/freshet/exec/internal/spill"
)

// indexBytes is about what a row takes in each index, and diedBytes in its page.
// Both stay in memory.
const indexBytes, diedBytes = 14, 4

// holdings is what a set has of a budget.
type holdings struct {
	budget  *spill.Budget
	account *spill.Account
	// cold holds the logs of the first pages. A row that changes is added again at
	// the end, so those are the ones that have gone longest without a change.
	cold []*scratch.Log
	// counted is the number of full pages that the account knows of.
	counted int
}

// NewWithin returns an empty set that moves its oldest rows to disk when a
// budget, which may be nil, is exceeded. A reader panics if the disk then fails.
func NewWithin(shape Shape, budget *spill.Budget) *Set {
	s := New(shape)
	if budget != nil {
		s.held = &holdings{budget: budget, account: budget.NewAccount()}
		// Only the collector knows when the last snapshot has gone.
		runtime.AddCleanup(s, (*holdings).release, s.held)
	}
	return s
}

func (h *holdings) release() {
	h.account.Set(0)
	for _, log := range h.cold {
		log.Reset()
	}
}

// balance counts the pages that have filled, and moves pages to disk while the budget is exceeded.
func (s *Set) balance() {
	h := s.held
	if h == nil {
		return
	}
	for ; h.counted < len(s.pages)-1; h.counted++ {
		p := s.pages[h.counted]
		h.account.Add(p.size() + int64(p.n*(diedBytes+indexBytes*len(p.older))))
	}
	for len(h.cold) < h.counted && h.account.Overdrawn() {
		p, log := s.pages[len(h.cold)], h.budget.NewLog()
		if p.write(log) != nil {
			// The change is already durable and cannot be refused, so the rows stay in memory.
			log.Reset()
			return
		}
		h.account.Add(-p.size())
		h.cold = append(h.cold, log)
		s.mu.Lock()
		p.disk, p.rows, p.copies = log, nil, nil
		clear(p.older)
		s.mu.Unlock()
	}
}
