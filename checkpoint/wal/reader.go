package wal

import (
	"cmp"
	"context"
	"sync/atomic"
)

// localReader reads a folder that a writer may be changing, so it takes a new
// view for every call.
type localReader struct {
	folder
	closed atomic.Bool
	// seen is a position up to which whole appends have been found. It spares each
	// call from checking the whole of the last segment again.
	seen atomic.Int64
}

func (r *localReader) look(ctx context.Context) (view, error) {
	if r.closed.Load() {
		return view{}, ErrClosed
	}
	for {
		seen := r.seen.Load() // before the manifest, so that it is in no later segment
		m, err := r.readManifest()
		if err != nil {
			return view{}, err
		}
		v := view{folder: r.folder, manifest: m}
		s, err := r.openSegment(m.id, m.lastBase())
		if err != nil {
			if v.trimmedSince(m.lastBase()) {
				continue
			}
			return view{}, err
		}
		last, err := s.lastAppend(ctx, max(m.settled, seen))
		s.close()
		if err == nil {
			r.seen.Store(last.start) // the last append itself may not be acknowledged
		}
		v.end = last.end
		return v, err
	}
}

// lookAt is look, but after an error the view is usable only if the handle lies
// before damage in the last segment, so that those records can be salvaged.
func (r *localReader) lookAt(ctx context.Context, handle Handle) (view, error) {
	v, err := r.look(ctx)
	if err == nil {
		return v, nil
	}
	if _, beyond := v.locate(handle); !isDamage(err) || len(handle) > 0 && beyond != nil {
		return view{}, err
	}
	return v, err
}

func (r *localReader) Read(ctx context.Context, handle Handle) (Record, error) {
	v, err := r.lookAt(ctx, handle)
	if v.end == 0 {
		return Record{}, err
	}
	return v.read(ctx, handle)
}

func (r *localReader) Scan(ctx context.Context, after Handle, visit func(Handle, Record) error) error {
	v, err := r.lookAt(ctx, after)
	if v.end == 0 {
		return err
	}
	return cmp.Or(v.scan(ctx, after, visit), err)
}

func (r *localReader) Close() error {
	r.closed.Store(true)
	return nil
}
