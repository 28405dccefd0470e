package kernel

import (
	"encoding/binary"
	"math/bits"
)

// hashText is Bob Jenkins's lookup3 with PostgreSQL's seed. Applications derive
// shards and advisory locks' keys from it, so it has to give the same numbers.
func hashText(s string) int64 {
	const blockSize = 12
	seed := uint32(0x9e3779b9 + 3923095 + len(s))
	state := [3]uint32{seed, seed, seed}
	absorb := func(block []byte) {
		for i := range state {
			state[i] += binary.LittleEndian.Uint32(block[4*i:])
		}
	}
	for ; len(s) >= blockSize; s = s[blockSize:] {
		absorb(unview(s))
		for round, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
			x, y, z := &state[round%3], &state[(round+1)%3], &state[(round+2)%3]
			*x = (*x - *z) ^ bits.RotateLeft32(*z, rotation)
			*z += *y
		}
	}
	var last [blockSize]byte
	copy(last[9:], s[copy(last[:8], s):]) // the last word's low byte stays free
	absorb(last[:])
	for round, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		x, y := &state[(round+2)%3], state[(round+1)%3]
		*x = (*x ^ y) - bits.RotateLeft32(y, rotation)
	}
	return int64(int32(state[2]))
}
