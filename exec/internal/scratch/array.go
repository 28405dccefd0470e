package scratch

import (
	"encoding/binary"
	"hash/crc32"
)

// LineWords is how many words of an Array are read or written at once.
const LineWords = 32

// A line is its words and then their checksum.
const lineBytes = 8*LineWords + 4

// Line is consecutive words of an Array.
type Line [LineWords]uint64

// Array is words that can be changed in place. Several goroutines may read one that none is changing.
type Array struct{ region }

// NewArray returns an array with a copy of the words, which fill a number of lines.
func (s *Space) NewArray(words []uint64) (*Array, error) {
	a, data := &Array{region{space: s}}, make([]byte, 0, len(words)/LineWords*lineBytes)
	for ; len(words) > 0; words = words[LineWords:] {
		data = appendLine(data, (*Line)(words))
	}
	if err := a.write(data, 0); err != nil {
		a.release()
		return nil, err
	}
	return a, nil
}

func appendLine(dst []byte, line *Line) []byte {
	for _, word := range line {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst[len(dst)-8*LineWords:], castagnoli))
}

// ReadLine fills line with the one that has a number.
func (a *Array) ReadLine(number int, line *Line) error {
	data := make([]byte, lineBytes)
	if err := a.read(data, int64(number)*lineBytes); err != nil {
		return err
	}
	if crc32.Checksum(data[:8*LineWords], castagnoli) != binary.LittleEndian.Uint32(data[8*LineWords:]) {
		return a.space.failure(errChecksum)
	}
	for i := range line {
		line[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return nil
}

// WriteLine replaces a line. After a failure that line alone may be unreadable.
func (a *Array) WriteLine(number int, line *Line) error {
	return a.write(appendLine(make([]byte, 0, lineBytes), line), int64(number)*lineBytes)
}

// Release gives the array's space back.
func (a *Array) Release() { a.release() }
