package binlog

import "github.com/freshet-sql/freshet/sql/sqlerr"

var errMalformed = sqlerr.New(sqlerr.DataCorrupted, "the binary log holds a malformed event")

// cursor reads fields from the front of its data. Past the end it gives zeros and sets failed.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.data, c.failed = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// int reads a little-endian number of n bytes.
func (c *cursor) int(n int) int { return int(littleEndian(c.take(n))) }

// packed reads a length-encoded number.
func (c *cursor) packed() int {
	switch first := c.int(1); first {
	case 252:
		return c.int(2)
	case 253:
		return c.int(3)
	case 254:
		return c.int(8)
	default:
		return first
	}
}

func (c *cursor) bitmap(bits int) bitmap { return c.take((bits + 7) / 8) }

func (c *cursor) err() error {
	if c.failed {
		return errMalformed
	}
	return nil
}

type bitmap []byte

func (b bitmap) has(i int) bool { return i/8 < len(b) && b[i/8]&(1<<(i%8)) != 0 }

func littleEndian(data []byte) (n uint64) {
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func bigEndian(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}
