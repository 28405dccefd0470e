package file

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/freshet-sql/freshet/connectors/file/internal/storage"
	"github.com/freshet-sql/freshet/connectors/internal/format"
)

// mark is a place in a file: in its text once decompressed, or before a Parquet row group.
type mark struct {
	format.Mark
	RowGroup int `json:"row_group,omitempty"`
}

// piece is one version of a file, or the records that start in a range of it.
// A zero From is the file's start, and a zero To its end.
type piece struct {
	storage.Info
	From mark `json:"from,omitzero"`
	To   mark `json:"to,omitzero"`
}

func (p piece) reachesEnd() bool { return p.To == mark{} }

func parsePieces(offsets json.RawMessage) ([]piece, error) {
	var pieces []piece
	if err := json.Unmarshal(offsets, &pieces); err != nil {
		return nil, fmt.Errorf("read the offsets of a file stream: %w", err)
	}
	return pieces, nil
}

// forgetAfter is how long a file that was read and then deleted is remembered.
// Until then, another file with its name counts as a change to it.
const forgetAfter = 7 * 24 * time.Hour

// ledger is a source's position.
type ledger struct {
	// mu is held to change the ledger, and by other sources to read it.
	mu sync.Mutex
	// files holds every file that was begun.
	files map[string]*entry
	// rest is what is left of a file that was read in part.
	rest *piece
}

type entry struct {
	storage.Info
	// Gone is when the file was first found missing.
	Gone time.Time `json:"gone,omitzero"`
}

type savedLedger struct {
	Files []*entry `json:"files"`
	Rest  *piece   `json:"rest,omitempty"`
}

func loadLedger(position json.RawMessage) (*ledger, error) {
	var saved savedLedger
	if position != nil {
		if err := json.Unmarshal(position, &saved); err != nil {
			return nil, fmt.Errorf("read the position of a file stream: %w", err)
		}
	}
	l := &ledger{files: make(map[string]*entry, len(saved.Files)), rest: saved.Rest}
	for _, e := range saved.Files {
		l.files[e.Name] = e
	}
	return l, nil
}

func (l *ledger) save(now time.Time) (json.RawMessage, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	saved := savedLedger{Files: make([]*entry, 0, len(l.files)), Rest: l.rest}
	for name, e := range l.files {
		if !e.Gone.IsZero() && now.Sub(e.Gone) > forgetAfter {
			delete(l.files, name)
		} else {
			saved.Files = append(saved.Files, e)
		}
	}
	slices.SortFunc(saved.Files, func(a, b *entry) int { return cmp.Compare(a.Name, b.Name) })
	return json.Marshal(saved)
}

// pass records a piece as read.
func (l *ledger) pass(p piece) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files[p.Name] = &entry{Info: p.Info}
	if !p.reachesEnd() {
		l.rest = &piece{Info: p.Info, From: p.To}
	} else if l.rest != nil && l.rest.Name == p.Name {
		l.rest = nil
	}
}

// awaits reports whether a byte of a file is yet to be passed.
func (l *ledger) awaits(name string, offset int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.files[name] == nil || l.rest != nil && l.rest.Name == name && l.rest.From.Byte <= offset
}

// queue holds the files that are ready to read, in the order found.
type queue struct {
	// order may hold files that have since been removed from byName.
	order  []*storage.Info
	byName map[string]*storage.Info
	bytes  int64
}

func (q *queue) push(info storage.Info) {
	q.order, q.byName[info.Name] = append(q.order, &info), &info
	q.bytes += info.Size
}

func (q *queue) remove(name string) {
	if info := q.byName[name]; info != nil {
		q.bytes -= info.Size
		delete(q.byName, name)
	}
	for len(q.order) > 0 && q.byName[q.order[0].Name] != q.order[0] {
		q.order = q.order[1:]
	}
}

// all yields the files in order. They may be removed meanwhile.
func (q *queue) all(yield func(storage.Info) bool) {
	for _, info := range q.order {
		if q.byName[info.Name] == info && !yield(*info) {
			return
		}
	}
}
