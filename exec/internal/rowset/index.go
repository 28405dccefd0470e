package rowset

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

const (
	leastIndexBits = 3
	// An index doubles a block at a time, so it never holds two whole copies of itself.
	blockBits = 16
)

// hashSeed keeps input from being made to collide.
var hashSeed = rand.Uint64()

func hashOf(key []byte) uint32 { return uint32(xxh3.HashSeed(key, hashSeed)) }

// index maps a key's hash to the last row added with it. The zero index is empty.
//
// It is an open-addressing table of 1<<bits cells, each a hash above a slot. A
// hash's leading bits pick its cell, and a probe wraps around within a block.
type index struct {
	blocks [][]uint64
	bits   int
	used   int
}

// home returns the block of a hash, and the place in it where a probe starts.
func (x *index) home(hash uint32) (block []uint64, place uint32) {
	place = hash >> (32 - x.bits)
	return x.blocks[place>>blockBits], place & (1<<blockBits - 1)
}

// cell returns the cell that holds a hash, or the empty one that would.
func (x *index) cell(hash uint32) *uint64 {
	block, place := x.home(hash)
	for block[place] != 0 && uint32(block[place]>>32) != hash {
		place = (place + 1) & uint32(len(block)-1)
	}
	return &block[place]
}

func (x *index) get(hash uint32) slot {
	if x.used == 0 {
		return 0
	}
	return slot(*x.cell(hash))
}

// set returns the slot that the hash had before.
func (x *index) set(hash uint32, at slot) (older slot) {
	if x.used >= 1<<x.bits*3/4 {
		x.grow()
	}
	cell := x.cell(hash)
	if older, *cell = slot(*cell), uint64(hash)<<32|uint64(at); older == 0 {
		x.used++
	}
	return older
}

// warm loads the hashes' cells, so that their cache misses overlap. Its result only keeps the loads.
//
//go:noinline
func (x *index) warm(hashes []uint32) (sum uint64) {
	if len(x.blocks) > 1 {
		for _, hash := range hashes {
			block, place := x.home(hash)
			sum += block[place]
		}
	}
	return sum
}

func (x *index) grow() {
	old := x.blocks
	if old == nil {
		x.blocks, x.bits = [][]uint64{make([]uint64, 1<<leastIndexBits)}, leastIndexBits
		return
	}
	x.bits++
	x.blocks = make([][]uint64, 0, 2*len(old))
	for i, block := range old {
		if x.bits <= blockBits {
			x.blocks = append(x.blocks, make([]uint64, 1<<x.bits))
		} else {
			x.blocks = append(x.blocks, make([]uint64, 1<<blockBits), make([]uint64, 1<<blockBits))
		}
		for _, cell := range block {
			if cell != 0 {
				*x.cell(uint32(cell >> 32)) = cell
			}
		}
		old[i] = nil
	}
}
