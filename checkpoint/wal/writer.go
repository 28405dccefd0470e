package wal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
)

// localLog is the writer of a folder.
type localLog struct {
	folder
	segmentSize int64
	current     atomic.Pointer[view] // what is durable; nil once closed

	mu      sync.Mutex // held for the whole of a change
	lock    io.Closer
	active  *segment
	reserve *reserve
	buffer  []byte
	broken  error
}

func (l *localLog) Read(ctx context.Context, handle Handle) (Record, error) {
	v := l.current.Load()
	if v == nil {
		return Record{}, ErrClosed
	}
	return v.read(ctx, handle)
}

func (l *localLog) Scan(ctx context.Context, after Handle, visit func(Handle, Record) error) error {
	v := l.current.Load()
	if v == nil {
		return ErrClosed
	}
	return v.scan(ctx, after, visit)
}

// change runs apply alone, and breaks the log if it leaves the disk in doubt.
// A change that has started is not cancelled, so its outcome is known.
func (l *localLog) change(ctx context.Context, apply func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.current.Load() == nil:
		return ErrClosed
	case l.broken != nil:
		return l.broken
	case ctx.Err() != nil:
		return ctx.Err()
	}
	err := apply()
	if durable.IsUncertain(err) {
		// The cause is only text, so that a sync's ENOSPC does not invite a retry.
		l.broken = fmt.Errorf("%w: %s", ErrBroken, err.Error())
		return l.broken
	}
	return err
}

// commit makes m, which settles the whole log, the manifest.
func (l *localLog) commit(m manifest) error {
	if err := l.writeManifest(m); err != nil {
		return err
	}
	l.current.Store(&view{folder: l.folder, manifest: m, end: m.settled})
	return nil
}

// settled returns the manifest that marks every record so far as acknowledged.
func (l *localLog) settled() manifest {
	v := l.current.Load()
	m := v.manifest
	m.settled = v.end
	return m
}

// roll ends the active segment and starts the next.
func (l *localLog) roll() error {
	m := l.settled()
	base := m.settled
	if err := l.active.truncate(base); err != nil { // unsynced: nobody reads the zeros
		return err
	}
	next, err := l.createSegment(m.id, base)
	if err != nil {
		return err
	}
	m.bases, m.settled = append(slices.Clip(m.bases), base), next.limit
	if err := l.commit(m); err != nil {
		next.close() // the next roll reuses the file, or the next open removes it
		return err
	}
	l.active.close()
	l.active = next
	return nil
}

// activeSize returns the bytes of records in the active segment.
func (l *localLog) activeSize() int64 {
	return l.current.Load().end - l.active.base - segmentHeaderSize
}

// Close settles the log, so that damage to its last append is not taken for a tear.
func (l *localLog) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	v := l.current.Load()
	if v == nil {
		return nil
	}
	var err error
	if l.broken == nil && v.settled < v.end {
		if err = l.active.truncate(v.end); err == nil {
			err = l.reserve.spend(0, func() error { return l.commit(l.settled()) })
		}
	}
	return errors.Join(err, l.release())
}

func (l *localLog) release() error {
	l.current.Store(nil)
	if l.active != nil {
		l.active.close()
	}
	if l.reserve != nil {
		_ = l.reserve.file.Close() // it holds no data
	}
	if l.lock != nil {
		return l.lock.Close()
	}
	return nil
}
