// Package integrity frames stored bytes with a format version and a checksum,
// and describes what is wrong when they do not check out.
//
// An envelope is a header and then the body. Integers are little-endian and
// checksums are CRC-32C.
//
//	offset  size
//	     0     8  magic: what kind of thing this is
//	     8     4  format version
//	    12     4  checksum of bytes 0 to 11
//	    16     4  checksum of the envelope's name and then the body
//	    20        body
//
// The first 16 bytes keep their meaning in every version, so a newer format is
// told from a damaged version number. The name is not stored; covering it
// exposes an envelope that sits in the place of another.
package integrity

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// HeaderSize is the number of bytes that an envelope adds to its body.
const HeaderSize = 20

// ErrNewerFormat reports data that a later release wrote.
var ErrNewerFormat = errors.New("written by a newer release of Freshet")

// DamageError reports stored bytes that are missing or are not those written.
type DamageError struct {
	Place  string // the file or object
	Offset int64  // where the damaged record or structure starts in it
	Reason string
}

// Error implements error.
func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.Place, e.Offset, e.Reason)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum extends sum, which starts at 0, with data.
func Checksum(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }

// Format is a kind of envelope.
type Format struct {
	Magic   string // 8 bytes
	Version uint32 // the one that is written, and the newest that is read
}

// Header returns the bytes that precede body in the envelope called name.
func (f Format) Header(name string, body []byte) []byte {
	header := binary.LittleEndian.AppendUint32([]byte(f.Magic), f.Version)
	header = binary.LittleEndian.AppendUint32(header, Checksum(0, header))
	return binary.LittleEndian.AppendUint32(header, Checksum(Checksum(0, []byte(name)), body))
}

// Unwrap checks the envelope called name and returns its body. Errors say that
// it came from place.
func (f Format) Unwrap(place, name string, envelope []byte) ([]byte, error) {
	field := func(offset int) uint32 { return binary.LittleEndian.Uint32(envelope[offset:]) }
	switch {
	case len(envelope) < HeaderSize:
		return nil, &DamageError{place, int64(len(envelope)), "the header is cut short"}
	case string(envelope[:8]) != f.Magic:
		return nil, &DamageError{place, 0, fmt.Sprintf("it does not start with %q", f.Magic)}
	case field(12) != Checksum(0, envelope[:12]):
		return nil, &DamageError{place, 8, fmt.Sprintf("format version %d fails its checksum", field(8))}
	case field(8) > f.Version:
		return nil, fmt.Errorf("%s was %w: it has format version %d, and this release reads up to %d",
			place, ErrNewerFormat, field(8), f.Version)
	case field(16) != Checksum(Checksum(0, []byte(name)), envelope[HeaderSize:]):
		return nil, &DamageError{place, HeaderSize, "the contents fail their checksum"}
	}
	return envelope[HeaderSize:], nil
}
