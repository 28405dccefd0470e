package vfs

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

// OpKind is a kind of operation that changes a file system.
type OpKind string

// The operations that an interceptor sees.
const (
	OpCreate   OpKind = "create" // of a file or a folder
	OpWrite    OpKind = "write"
	OpTruncate OpKind = "truncate"
	OpSync     OpKind = "sync"
	OpSyncDir  OpKind = "syncdir"
	OpRename   OpKind = "rename" // Path is the new name
	OpRemove   OpKind = "remove"
)

// Op is an operation that is about to change a Memory.
type Op struct {
	Kind OpKind
	Path string
}

// ErrOmit, returned by an interceptor, makes the operation do nothing and report
// success. With it a test proves that it would notice a missing sync.
var ErrOmit = errors.New("omit this operation")

// Intercept calls decide before every change, on the caller's goroutine, and
// fails the operation with the error that it returns. A failed write stores its
// first half; a failed Sync forgets to write what it was given, for good.
// decide may block, and may call Crash. A nil decide ends the interception.
func (m *Memory) Intercept(decide func(Op) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept = decide
}

// mutate runs apply or, if the interceptor fails op, onFault, under the lock.
func (m *Memory) mutate(op Op, apply func() error, onFault func()) (err error) {
	m.mu.Lock()
	decide := m.intercept
	m.mu.Unlock()
	if decide != nil {
		err = decide(op)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err == nil:
		err = apply()
	case errors.Is(err, ErrOmit):
		err = nil
	case onFault != nil:
		onFault()
	}
	return pathError(string(op.Kind), op.Path, err)
}

// sectorSize is the unit that a disk writes whole or not at all.
const sectorSize = 512

// Crash returns a copy of the disk as a power cut might leave it, with no locks,
// interceptor or limit; m is unchanged. Seed 0 loses all that is unsynced. Other
// seeds keep some of the unsynced changes of names, and keep, lose or tear each
// unsynced write. A torn write keeps any subset of its sectors.
func (m *Memory) Crash(seed uint64) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	random := rand.New(rand.NewPCG(seed, 0))
	survives := func() bool { return seed != 0 && random.IntN(2) == 0 }

	names := maps.Clone(m.durable)
	for _, dir := range slices.Sorted(maps.Keys(m.unsynced)) {
		for _, change := range m.unsynced[dir] {
			if survives() {
				names.apply(change)
			}
		}
	}
	after := NewMemory()
	for _, path := range slices.Sorted(maps.Keys(names)) { // a folder sorts before its contents
		if after.live.hasDir(filepath.Dir(path)) {
			after.live[path] = names[path].crash(survives)
		}
	}
	after.durable = maps.Clone(after.live)
	return after
}

func (n *node) crash(survives func() bool) *node {
	content := bytes.Clone(n.durable)
	for _, e := range n.unsynced {
		if survives() {
			content = e.applyTo(content)
			continue
		}
		for torn := survives(); torn && len(e.data) > 0; {
			size := min(int64(len(e.data)), sectorSize-e.offset%sectorSize)
			if survives() {
				content = edit{e.offset, e.data[:size]}.applyTo(content)
			}
			e = edit{e.offset + size, e.data[size:]}
		}
	}
	return &node{isDir: n.isDir, data: content, durable: bytes.Clone(content)}
}
