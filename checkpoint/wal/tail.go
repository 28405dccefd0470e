package wal

import (
	"context"
	"errors"
	"io"
)

// lastAppend finds the last whole append at or after settled; its end is the end
// of the log. If there is none, the extent is empty.
func (s *segment) lastAppend(ctx context.Context, settled int64) (extent, error) {
	if s.limit < settled {
		return extent{}, s.damage(s.limit, "the file is cut short")
	}
	last := extent{settled, settled}
	suspect := int64(-1)
	for {
		stop, fault := s.walk(ctx, last.end, s.limit, func(h header, _ []byte) error {
			if h.endsAppend {
				last = extent{h.appendStart, h.end()}
			}
			return nil
		})
		if !isDamage(fault) || stop == suspect {
			return last, fault
		}
		if followed, err := s.hasAppendAfter(stop); err != nil || !followed {
			return last, err
		}
		// A writer may have finished the record since we read it, so look once more.
		suspect = stop
	}
}

// hasAppendAfter searches, byte by byte, for a header of an append that starts
// after position.
func (s *segment) hasAppendAfter(position int64) (bool, error) {
	window := make([]byte, min(s.limit-position, bufferSize)+recordHeaderSize)
	for at := position; at < s.limit; at += bufferSize {
		// Stay within the limit: a writer may have appended beyond it since.
		n, err := s.file.ReadAt(window[:min(int64(len(window)), s.limit-at)], at-s.base)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		for i := 0; i+recordHeaderSize <= n; i++ {
			if window[i] != byte(at+int64(i)) {
				continue // a header starts with its own position
			}
			if h, valid := parseHeader(window[i:], at+int64(i), s.seed); valid && h.appendStart > position {
				return true, nil
			}
		}
	}
	return false, nil
}

// repair cuts off what follows the last append and makes that append durable.
// It is written again because its sync may have failed, which leaves bytes that
// can be read but that no later sync would write.
func (s *segment) repair(last extent) error {
	if last.start == s.limit {
		return s.sync() // nothing to write, but the last cut may not be durable
	}
	size, offset := last.end-last.start, last.start-s.base
	if _, err := io.Copy(io.NewOffsetWriter(s.file, offset), io.NewSectionReader(s.file, offset, size)); err != nil {
		return err
	}
	return s.cut(last.end)
}

// cut durably ends the file at position, so that no crash can mix the bytes that
// lay beyond it with those of a later append.
func (s *segment) cut(position int64) error {
	if err := s.truncate(position); err != nil {
		return err
	}
	return s.sync()
}
