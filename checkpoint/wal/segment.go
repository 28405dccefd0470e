package wal

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/internal/integrity"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

const (
	segmentHeaderSize = integrity.HeaderSize + 8
	// bufferSize is the unit of buffered reads and writes. Longer data bypass the buffer.
	bufferSize = 256 << 10
)

var segmentFormat = integrity.Format{Magic: "FRESHSEG", Version: 1}

// segment is an open segment file. Its methods take positions, not offsets.
type segment struct {
	file  vfs.File
	path  string
	base  int64
	limit int64 // the position at which the file ends
	seed  uint32
}

// createSegment makes an empty segment durable, so that a manifest may name it.
func (f folder) createSegment(id uint64, base int64) (*segment, error) {
	name := segmentName(base)
	file, err := f.disk.OpenWritable(f.path(name))
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, path: f.path(name), base: base, limit: base, seed: headerSeed(id)}
	body := binary.LittleEndian.AppendUint64(nil, id)
	if err = s.write(append(segmentFormat.Header(name, body), body...), base); err == nil {
		err = s.sync()
	}
	if err == nil {
		err = durable.Uncertain(f.disk.SyncDir(f.dir))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// openSegment opens for reading a segment that the manifest names.
func (f folder) openSegment(id uint64, base int64) (*segment, error) {
	s := &segment{path: f.path(segmentName(base)), base: base, seed: headerSeed(id)}
	var err error
	if s.file, err = f.disk.Open(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil, s.damage(base, "the file is missing")
	} else if err != nil {
		return nil, err
	}
	if err := s.load(id); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *segment) load(id uint64) error {
	size, err := s.file.Size()
	if err != nil {
		return err
	}
	s.limit = s.base + size
	envelope := make([]byte, segmentHeaderSize)
	if _, err := s.file.ReadAt(envelope, 0); err != nil {
		return s.readError(s.base, err)
	}
	body, err := segmentFormat.Unwrap(s.path, segmentName(s.base), envelope)
	if err == nil && binary.LittleEndian.Uint64(body) != id {
		return s.damage(s.base+integrity.HeaderSize, "the file belongs to another log")
	}
	return err
}

// close has no error to report: whatever matters in the file has been synced.
func (s *segment) close() { _ = s.file.Close() }

func (s *segment) damage(position int64, reason string) error {
	return &DamageError{Place: s.path, Offset: position - s.base, Reason: reason}
}

func isDamage(err error) bool { return errors.As(err, new(*DamageError)) }

func (s *segment) readError(position int64, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return s.damage(position, "the file is cut short")
	}
	return err
}

// walk checks and visits the records that start in [from, to). It returns the
// position of the first one that it did not finish with.
func (s *segment) walk(ctx context.Context, from, to int64, visit func(header, []byte) error) (int64, error) {
	section := io.NewSectionReader(s.file, from-s.base, max(0, s.limit-from))
	in := bufio.NewReaderSize(section, int(min(to-from, bufferSize)))
	raw := make([]byte, recordHeaderSize)
	for from < to {
		if err := ctx.Err(); err != nil {
			return from, err
		}
		h, data, err := s.readRecord(in, raw, from)
		if err != nil {
			return from, s.readError(from, err)
		}
		if err := visit(h, data); err != nil {
			return from, err
		}
		from = h.end()
	}
	return from, nil
}

func (s *segment) readRecord(in io.Reader, raw []byte, position int64) (header, []byte, error) {
	if _, err := io.ReadFull(in, raw); err != nil {
		return header{}, nil, err
	}
	h, valid := parseHeader(raw, position, s.seed)
	if !valid {
		return h, nil, s.damage(position, "a record's header fails its checksum")
	}
	if h.length > s.limit-position-recordHeaderSize {
		return h, nil, io.ErrUnexpectedEOF
	}
	data := make([]byte, h.length)
	if _, err := io.ReadFull(in, data); err != nil {
		return h, nil, err
	}
	if integrity.Checksum(0, data) != h.dataSum {
		return h, nil, s.damage(position, "a record's data fail their checksum")
	}
	return h, data, nil
}

func (s *segment) write(p []byte, position int64) error {
	n, err := s.file.WriteAt(p, position-s.base)
	s.limit = max(s.limit, position+int64(n))
	return err
}

func (s *segment) truncate(position int64) error {
	if err := s.file.Truncate(position - s.base); err != nil {
		return err
	}
	s.limit = position
	return nil
}

func (s *segment) sync() error { return durable.Uncertain(s.file.Sync()) }
