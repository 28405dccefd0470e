package wal

import (
	"context"
	"fmt"
)

// view is a log as it stood at one moment. Reading through it takes no lock.
type view struct {
	folder
	manifest
	end int64 // the position after the last record
}

// segmentEnd returns the position after the last record of the i-th segment.
func (v view) segmentEnd(i int) int64 {
	if i+1 < len(v.bases) {
		return v.bases[i+1]
	}
	return v.end
}

// walk visits the records that start in [from, to).
func (v view) walk(ctx context.Context, from, to int64, visit func(header, []byte) error) error {
	for i := v.segmentOf(from); i < len(v.bases) && v.bases[i] < to; i++ {
		start, stop := max(from, v.bases[i]+segmentHeaderSize), min(to, v.segmentEnd(i))
		if start < stop {
			if err := v.walkSegment(ctx, v.bases[i], extent{start, stop}, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v view) walkSegment(ctx context.Context, base int64, part extent, visit func(header, []byte) error) error {
	s, err := v.openSegment(v.id, base)
	if err != nil {
		if v.trimmedSince(base) {
			return ErrTrimmed
		}
		return err
	}
	defer s.close()
	_, err = s.walk(ctx, part.start, part.end, visit)
	return err
}

// trimmedSince reports whether a writer has dropped a segment of this view.
func (v view) trimmedSince(base int64) bool {
	now, err := v.readManifest()
	return err == nil && base < now.bases[0]
}

// checkSegments looks for missing, foreign and shortened files among those
// before the last, without reading their records.
func (v view) checkSegments() error {
	for i, base := range v.bases[:len(v.bases)-1] {
		s, err := v.openSegment(v.id, base)
		if err != nil {
			if v.trimmedSince(base) {
				continue
			}
			return err
		}
		s.close()
		if s.limit < v.segmentEnd(i) {
			return s.damage(s.limit, "the file is cut short")
		}
	}
	return nil
}

// locate returns the extent of a record that is in the log or was trimmed from it.
func (v view) locate(handle Handle) (extent, error) {
	e, err := parseHandle(v.id, handle)
	if err == nil && e.end > v.end {
		err = fmt.Errorf("%w: it lies past the end of %s", ErrInvalidHandle, v.dir)
	}
	return e, err
}

func (v view) read(ctx context.Context, handle Handle) (Record, error) {
	e, err := v.locate(handle)
	if err != nil {
		return Record{}, err
	}
	if e.start < v.trimmed {
		return Record{}, ErrTrimmed
	}
	var record Record
	var found extent
	err = v.walk(ctx, e.start, e.start+recordHeaderSize, func(h header, data []byte) error {
		record, found = Record{Time: h.time, Data: data}, extent{h.position, h.end()}
		return nil
	})
	if err == nil && found != e {
		return Record{}, ErrInvalidHandle
	}
	return record, err
}

func (v view) scan(ctx context.Context, after Handle, visit func(Handle, Record) error) error {
	from := v.trimmed
	if len(after) > 0 {
		e, err := v.locate(after)
		if err != nil {
			return err
		}
		if e.end < v.trimmed {
			return ErrTrimmed
		}
		from = e.end
	}
	return v.walk(ctx, from, v.end, func(h header, data []byte) error {
		return visit(makeHandle(v.id, h), Record{Time: h.time, Data: data})
	})
}
