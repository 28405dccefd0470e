package wal

import (
	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

const (
	reserveSize = 1 << 20
	// reserveStep is given up beyond the bytes to be written, since a file system
	// allocates in blocks and needs some for itself.
	reserveStep = 16 << 10
)

// reserve is a file whose only purpose is to occupy space.
type reserve struct {
	file vfs.File
	size int64
}

func openReserve(f folder) (*reserve, error) {
	file, err := f.disk.OpenWritable(f.path(reserveName))
	if err != nil {
		return nil, err
	}
	size, err := file.Size()
	return &reserve{file, size}, err
}

// fill makes the reserve whole. It needs no sync: a write claims the space, and
// the next open restores what a crash loses.
func (r *reserve) fill() error {
	for r.size < reserveSize {
		n, err := r.file.WriteAt(zeros[:min(reserveSize-r.size, bufferSize)], r.size)
		r.size += int64(n)
		if err != nil {
			return err
		}
	}
	return nil
}

// spend runs write, which stores about need bytes, and while the disk is full
// shrinks the reserve and runs it again. It gives up little at a time, because
// any other writer on the disk may take what is freed.
func (r *reserve) spend(need int64, write func() error) error {
	for {
		err := write()
		if !vfs.IsFull(err) || durable.IsUncertain(err) || r.size <= need {
			return err
		}
		smaller := max(0, r.size-need-reserveStep)
		if err := r.file.Truncate(smaller); err != nil {
			return err
		}
		r.size = smaller
		// Some file systems reuse freed blocks only once the change is on disk.
		if err := r.file.Sync(); err != nil {
			return durable.Uncertain(err)
		}
	}
}
