package scratch

import (
	"hash/crc32"
	"iter"
	"slices"
)

// chunkBytes is how much a log buffers before it writes by itself.
const chunkBytes = 256 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Log is records that are appended, and read back in order. The newest wait in
// memory until Flush. Several goroutines may read a Log that none is changing.
type Log struct {
	space   *Space
	blocks  []int64
	chunks  []chunk
	written int64
	buffer  []byte
}

// chunk is what one Flush wrote.
type chunk struct {
	offset int64
	size   int
	sum    uint32
}

// NewLog returns an empty log.
func (s *Space) NewLog() *Log { return &Log{space: s} }

// Size returns the bytes of all the records.
func (l *Log) Size() int64 { return l.written + int64(len(l.buffer)) }

// Append adds the record that encode appends to its argument.
func (l *Log) Append(encode func(dst []byte) []byte) error {
	if l.buffer = encode(l.buffer); len(l.buffer) < chunkBytes {
		return nil
	}
	return l.Flush()
}

// Flush moves the newest records out of memory.
func (l *Log) Flush() error {
	if len(l.buffer) == 0 {
		return nil
	}
	for int64(len(l.blocks))*blockBytes < l.Size() {
		block, err := l.space.allocate()
		if err != nil {
			return l.space.failure(err)
		}
		l.blocks = append(l.blocks, block)
	}
	if err := l.transfer(l.buffer, l.written, l.space.file.WriteAt); err != nil {
		return err
	}
	l.chunks = append(l.chunks, chunk{l.written, len(l.buffer), crc32.Checksum(l.buffer, castagnoli)})
	l.written, l.buffer = l.Size(), nil
	return nil
}

// transfer reads or writes data at an offset in the log, a block at a time.
func (l *Log) transfer(data []byte, offset int64, move func([]byte, int64) (int, error)) error {
	for len(data) > 0 {
		within := offset % blockBytes
		size := min(int64(len(data)), blockBytes-within)
		if _, err := move(data[:size], l.blocks[offset/blockBytes]*blockBytes+within); err != nil {
			return l.space.failure(err)
		}
		data, offset = data[size:], offset+size
	}
	return nil
}

// Chunk returns what one Flush wrote, in the memory of dst if that is enough.
func (l *Log) Chunk(number int, dst []byte) ([]byte, error) {
	c := l.chunks[number]
	dst = slices.Grow(dst[:0], c.size)[:c.size]
	err := l.transfer(dst, c.offset, l.space.file.ReadAt)
	if err == nil && crc32.Checksum(dst, castagnoli) != c.sum {
		err = l.space.failure(errChecksum)
	}
	return dst, err
}

// Chunks yields the log as runs of whole records. Each is valid until the next.
func (l *Log) Chunks() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var data []byte
		for number := range l.chunks {
			var err error
			if data, err = l.Chunk(number, data); !yield(data, err) || err != nil {
				return
			}
		}
		if len(l.buffer) > 0 {
			yield(l.buffer, nil)
		}
	}
}

// Reset empties the log, and gives its space back.
func (l *Log) Reset() {
	l.space.release(l.blocks)
	*l = Log{space: l.space}
}
