package wal

import (
	"encoding/binary"
	"time"

	"github.com/freshet-sql/freshet/checkpoint/internal/integrity"
)

const (
	recordHeaderSize = 48
	handleVersion    = 1
	handleSize       = 25
)

// header precedes a record's data. The package comment gives its bytes.
type header struct {
	position    int64
	appendStart int64
	length      int64
	time        time.Time
	endsAppend  bool
	dataSum     uint32
}

func (h header) end() int64 { return h.position + recordHeaderSize + h.length }

// headerSeed starts the checksum of a log's headers. Since it depends on the
// log's identity, data that hold another log's records cannot pass for headers.
func headerSeed(id uint64) uint32 {
	return integrity.Checksum(0, binary.LittleEndian.AppendUint64(nil, id))
}

func (h header) appendTo(dst []byte, seed uint32) []byte {
	start := len(dst)
	var flags uint32
	if h.endsAppend {
		flags = 1
	}
	for _, field := range [...]int64{h.position, h.appendStart, h.length, h.time.Unix()} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(field))
	}
	for _, field := range [...]uint32{uint32(h.time.Nanosecond()), flags, h.dataSum} {
		dst = binary.LittleEndian.AppendUint32(dst, field)
	}
	return binary.LittleEndian.AppendUint32(dst, integrity.Checksum(seed, dst[start:]))
}

// parseHeader reports whether b starts with a header that was written at position.
func parseHeader(b []byte, position int64, seed uint32) (header, bool) {
	le := binary.LittleEndian
	if int64(le.Uint64(b)) != position || le.Uint32(b[44:]) != integrity.Checksum(seed, b[:44]) {
		return header{}, false
	}
	h := header{
		position:    position,
		appendStart: int64(le.Uint64(b[8:])),
		length:      int64(le.Uint64(b[16:])),
		time:        time.Unix(int64(le.Uint64(b[24:])), int64(le.Uint32(b[32:]))).UTC(),
		endsAppend:  le.Uint32(b[36:]) == 1,
		dataSum:     le.Uint32(b[40:]),
	}
	return h, h.length >= 0
}

// extent is the range of positions that a record occupies.
type extent struct{ start, end int64 }

func makeHandle(id uint64, h header) Handle {
	handle := append(make(Handle, 0, handleSize), handleVersion)
	for _, field := range [...]uint64{id, uint64(h.position), uint64(h.end())} {
		handle = binary.BigEndian.AppendUint64(handle, field)
	}
	return handle
}

func parseHandle(id uint64, handle Handle) (extent, error) {
	if len(handle) != handleSize || handle[0] != handleVersion || binary.BigEndian.Uint64(handle[1:]) != id {
		return extent{}, ErrInvalidHandle
	}
	e := extent{int64(binary.BigEndian.Uint64(handle[9:])), int64(binary.BigEndian.Uint64(handle[17:]))}
	if e.start < segmentHeaderSize || e.end < e.start || e.end-e.start < recordHeaderSize {
		return extent{}, ErrInvalidHandle
	}
	return e, nil
}
