package vfs

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// node is a file or folder of a Memory, whose mutex guards it.
type node struct {
	isDir    bool
	data     []byte // what a reader sees
	durable  []byte // what is certainly on disk
	unsynced []edit
}

// edit is a write of data at offset or, with no data, a truncation to offset.
type edit struct {
	offset int64
	data   []byte
}

func (e edit) applyTo(content []byte) []byte {
	if gap := e.offset + int64(len(e.data)) - int64(len(content)); gap > 0 {
		content = append(content, make([]byte, gap)...)
	}
	if e.data == nil {
		return content[:e.offset]
	}
	copy(content[e.offset:], e.data)
	return content
}

func (n *node) record(e edit) {
	n.data = e.applyTo(n.data)
	n.unsynced = append(n.unsynced, e)
}

type memoryFile struct {
	fs       *Memory
	path     string
	node     *node
	writable bool
	closed   bool
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return 0, pathError("read", f.path, fs.ErrClosed)
	}
	n := copy(p, f.node.data[min(offset, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memoryFile) mutate(kind OpKind, apply func() error, onFault func()) error {
	f.fs.mu.Lock()
	usable := f.writable && !f.closed
	f.fs.mu.Unlock()
	if !usable {
		return pathError(string(kind), f.path, syscall.EBADF)
	}
	return f.fs.mutate(Op{kind, f.path}, apply, onFault)
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	var written int
	store := func(p []byte) error {
		free := max(0, f.fs.capacity-f.fs.used())
		written = int(max(0, min(int64(len(p)), free-offset+int64(len(f.node.data)))))
		if written > 0 {
			f.node.record(edit{offset, bytes.Clone(p[:written])})
		}
		if written < len(p) {
			return syscall.ENOSPC
		}
		return nil
	}
	err := f.mutate(OpWrite, func() error { return store(p) }, func() { _ = store(p[:len(p)/2]) })
	if err != nil {
		return written, err
	}
	return len(p), nil
}

func (f *memoryFile) Truncate(size int64) error {
	return f.mutate(OpTruncate, func() error {
		f.node.record(edit{offset: size})
		return nil
	}, nil)
}

func (f *memoryFile) Sync() error {
	n := f.node
	return f.mutate(OpSync, func() error {
		for _, e := range n.unsynced {
			n.durable = e.applyTo(n.durable)
		}
		n.unsynced = nil
		return nil
	}, func() {
		// Linux marks the pages clean: they stay readable, and no later sync writes them.
		n.unsynced = slices.DeleteFunc(n.unsynced, func(e edit) bool { return e.data != nil })
	})
}

func (f *memoryFile) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return int64(len(f.node.data)), nil
}

func (f *memoryFile) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return pathError("close", f.path, fs.ErrClosed)
	}
	f.closed = true
	return nil
}
