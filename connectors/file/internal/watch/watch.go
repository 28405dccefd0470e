// Package watch says which files of some folders have changed.
//
// Changes is synchronous: it covers all that happened before the call, so a file
// that was copied in just before a FLUSH is part of it. That is why this package
// drains inotify's queue itself, where a library would pass events through a channel.
package watch

import "sync"

// Event is the last thing that happened to a name.
type Event int

// The events.
const (
	// Touched is any change that says nothing about writers.
	Touched Event = iota
	// Writing means that the file was written and has not been closed since.
	Writing
	// Finished means that the file was closed after writing, or moved into place.
	Finished
)

// maxChanges bounds the names held for a caller that does not collect them.
const maxChanges = 1 << 16

// Watcher gathers the changes to the folders added to it.
type Watcher struct {
	wanted func(name string, folder bool) bool
	wake   func()

	mu      sync.Mutex
	changes map[string]Event
	lost    bool
}

// New returns a watcher that calls wake when a wanted name may be ready to read.
// Both functions are called on other goroutines, and must not block.
func New(wanted func(name string, folder bool) bool, wake func()) *Watcher {
	return &Watcher{wanted: wanted, wake: wake}
}

// Changes returns the names that changed since the last call. If lost is set
// they are not all known, and the caller must list the folders again.
func (w *Watcher) Changes() (changes map[string]Event, lost bool) {
	catchUp()
	w.mu.Lock()
	defer w.mu.Unlock()
	changes, lost = w.changes, w.lost
	w.changes, w.lost = nil, false
	return changes, lost
}

func (w *Watcher) note(name string, event Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changes == nil {
		w.changes = map[string]Event{}
	}
	if len(w.changes) >= maxChanges {
		w.lost = true
	} else if _, seen := w.changes[name]; !seen || event != Touched {
		w.changes[name] = event
	}
}

func (w *Watcher) lose() {
	w.mu.Lock()
	w.lost = true
	w.mu.Unlock()
	w.wake()
}
