package vfs

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// Memory is a file system for tests that tracks what has been synced.
// Create one with NewMemory.
type Memory struct {
	mu        sync.Mutex
	live      namespace
	durable   namespace
	unsynced  map[string][]namespace // by folder, the changes of names since SyncDir
	locked    map[string]bool
	capacity  int64
	intercept func(Op) error
}

// namespace maps paths to nodes. In a change, a nil node removes its path.
type namespace map[string]*node

func (n namespace) apply(change namespace) {
	for path, target := range change {
		if target == nil {
			delete(n, path)
		} else {
			n[path] = target
		}
	}
}

func (n namespace) hasDir(path string) bool {
	return path == filepath.Dir(path) || n[path] != nil && n[path].isDir
}

// NewMemory returns an empty file system of unlimited capacity.
func NewMemory() *Memory {
	return &Memory{
		live:     namespace{},
		durable:  namespace{},
		unsynced: map[string][]namespace{},
		locked:   map[string]bool{},
		capacity: math.MaxInt64 / 2, // so that adding an offset cannot overflow
	}
}

// SetCapacity limits the total length of the files. A write that would pass the
// limit stores what fits and fails with ENOSPC.
func (m *Memory) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// Used returns the total length of the files.
func (m *Memory) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

func (m *Memory) used() (bytes int64) {
	for _, n := range m.live {
		bytes += int64(len(n.data))
	}
	return bytes
}

func (m *Memory) link(dir string, change namespace) {
	m.live.apply(change)
	m.unsynced[dir] = append(m.unsynced[dir], change)
}

func (m *Memory) create(path string, n *node) error {
	return m.mutate(Op{OpCreate, path}, func() error {
		if m.live[path] != nil || m.live.hasDir(path) {
			return syscall.EEXIST
		}
		if !m.live.hasDir(filepath.Dir(path)) {
			return syscall.ENOENT
		}
		m.link(filepath.Dir(path), namespace{path: n})
		return nil
	}, nil)
}

func (m *Memory) open(path string, writable bool) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.live[path]
	if n == nil || n.isDir {
		return nil, pathError("open", path, syscall.ENOENT)
	}
	return &memoryFile{fs: m, path: path, node: n, writable: writable}, nil
}

// Open implements FS.
func (m *Memory) Open(path string) (File, error) { return m.open(filepath.Clean(path), false) }

// OpenWritable implements FS.
func (m *Memory) OpenWritable(path string) (File, error) {
	path = filepath.Clean(path)
	if f, err := m.open(path, true); err == nil {
		return f, nil
	}
	createErr := m.create(path, &node{})
	f, err := m.open(path, true) // succeeds too if another goroutine created it first
	if err != nil {
		return nil, cmp.Or(createErr, err)
	}
	return f, nil
}

// Mkdir implements FS.
func (m *Memory) Mkdir(path string) error { return m.create(filepath.Clean(path), &node{isDir: true}) }

// Rename implements FS.
func (m *Memory) Rename(from, to string) error {
	from, to = filepath.Clean(from), filepath.Clean(to)
	return m.mutate(Op{OpRename, to}, func() error {
		if m.live[from] == nil {
			return syscall.ENOENT
		}
		if filepath.Dir(from) != filepath.Dir(to) {
			return syscall.EXDEV
		}
		m.link(filepath.Dir(to), namespace{from: nil, to: m.live[from]})
		return nil
	}, nil)
}

// Remove implements FS.
func (m *Memory) Remove(path string) error {
	path = filepath.Clean(path)
	return m.mutate(Op{OpRemove, path}, func() error {
		if m.live[path] == nil {
			return syscall.ENOENT
		}
		m.link(filepath.Dir(path), namespace{path: nil})
		return nil
	}, nil)
}

// List implements FS.
func (m *Memory) List(dir string) ([]Entry, error) {
	dir = filepath.Clean(dir)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.live.hasDir(dir) {
		return nil, pathError("list", dir, syscall.ENOENT)
	}
	var entries []Entry
	for _, path := range slices.Sorted(maps.Keys(m.live)) {
		if n := m.live[path]; !n.isDir && filepath.Dir(path) == dir {
			entries = append(entries, Entry{Name: filepath.Base(path), Size: int64(len(n.data))})
		}
	}
	return entries, nil
}

// SyncDir implements FS.
func (m *Memory) SyncDir(dir string) error {
	dir = filepath.Clean(dir)
	return m.mutate(Op{OpSyncDir, dir}, func() error {
		if !m.live.hasDir(dir) {
			return syscall.ENOENT
		}
		for _, change := range m.unsynced[dir] {
			m.durable.apply(change)
		}
		delete(m.unsynced, dir)
		return nil
	}, nil)
}

// Lock implements FS.
func (m *Memory) Lock(path string) (io.Closer, error) {
	path = filepath.Clean(path)
	if _, err := m.OpenWritable(path); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locked[path] {
		return nil, pathError("lock", path, ErrLocked)
	}
	m.locked[path] = true
	return memoryLock{m, path}, nil
}

type memoryLock struct {
	fs   *Memory
	path string
}

func (l memoryLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locked, l.path)
	return nil
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
