package wal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

const defaultSegmentSize = 16 << 20

// localBackend keeps a log in a folder.
type localBackend struct{}

func newFolder(dir string, options Options) folder {
	if options.FS == nil {
		return folder{vfs.OS{}, dir}
	}
	return folder{options.FS, dir}
}

func (localBackend) OpenReader(_ context.Context, dir string, options Options) (Reader, error) {
	f := newFolder(dir, options)
	m, _, err := f.survey()
	if err == nil {
		err = view{folder: f, manifest: m}.checkSegments()
	}
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	return &localReader{folder: f}, nil
}

func (localBackend) Open(ctx context.Context, dir string, options Options) (Log, error) {
	if options.SegmentSize < 0 {
		return nil, fmt.Errorf("open the log: segment size %d is negative", options.SegmentSize)
	}
	l := &localLog{folder: newFolder(dir, options), segmentSize: cmp.Or(options.SegmentSize, defaultSegmentSize)}
	if err := l.open(ctx); err != nil {
		_ = l.release()
		return nil, fmt.Errorf("open the log: %w", err)
	}
	return l, nil
}

func (l *localLog) open(ctx context.Context) (err error) {
	if err := durable.MakeDir(l.disk, l.dir); err != nil {
		return err
	}
	if l.lock, err = l.disk.Lock(l.path(lockName)); errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%w: is another server running on %s?", ErrLocked, l.dir)
	} else if err != nil {
		return err
	}
	m, leftovers, err := l.survey()
	if errors.Is(err, fs.ErrNotExist) {
		err = l.create()
	} else if err == nil {
		err = l.recover(ctx, m, leftovers)
	}
	if err != nil {
		return err
	}
	if l.reserve, err = openReserve(l.folder); err != nil {
		return err
	}
	if err := l.reserve.fill(); !vfs.IsFull(err) { // a full disk must not stop a start
		return err
	}
	return nil
}

func (l *localLog) create() (err error) {
	m := manifest{id: rand.Uint64(), settled: segmentHeaderSize, bases: []int64{0}}
	if l.active, err = l.createSegment(m.id, 0); err != nil {
		return err
	}
	return l.commit(m)
}

// recover continues an existing log. It changes nothing until it has found the
// log whole.
func (l *localLog) recover(ctx context.Context, m manifest, leftovers []string) (err error) {
	v := view{folder: l.folder, manifest: m}
	if err := v.checkSegments(); err != nil {
		return err
	}
	if l.active, err = l.openSegment(m.id, m.lastBase()); err != nil {
		return err
	}
	last, err := l.active.lastAppend(ctx, m.settled)
	if err != nil {
		return err
	}
	writable, err := l.disk.OpenWritable(l.active.path)
	if err != nil {
		return err
	}
	l.active.close()
	l.active.file = writable
	if err := l.active.repair(last); err != nil {
		return err
	}
	// The last process may have died between renaming the manifest and syncing its name.
	if err := l.disk.SyncDir(l.dir); err != nil {
		return err
	}
	for _, name := range leftovers {
		if err := l.disk.Remove(l.path(name)); err != nil {
			return err
		}
	}
	v.end = last.end
	l.current.Store(&v)
	return nil
}
