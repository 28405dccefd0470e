package rowset

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/freshet-sql/freshet/exec/internal/scratch"
)

const leastIndexBits = 3

// hashSeed keeps input from being made to collide.
var hashSeed = rand.Uint64()

func hashOf(key []byte) uint32 { return uint32(xxh3.HashSeed(key, hashSeed)) }

// index maps a key's hash to the last row added with it. The zero index is empty.
//
// It is an open-addressing table of 1<<bits cells, of which a hash's leading bits pick one.
type index struct {
	blocks []block
	bits   int
	used   int
	// space is where blocks have gone, once any has.
	space *scratch.Space
}

// home returns the block of a hash, and the place in it where a probe starts.
func (x *index) home(hash uint32) (b *block, place uint32) {
	place = hash >> (32 - x.bits)
	return &x.blocks[place>>blockBits], place & (blockCells - 1)
}

func (x *index) get(hash uint32) slot {
	if x.used == 0 {
		return 0
	}
	b, place := x.home(hash)
	return b.get(place, hash)
}

// set returns the slot that the hash had before.
func (x *index) set(hash uint32, at slot) (older slot) {
	if x.used >= 1<<x.bits*3/4 {
		x.grow()
	}
	b, place := x.home(hash)
	if older = b.set(place, hash, at); older == 0 {
		x.used++
	}
	return older
}

// warm loads the hashes' cells, so that their cache misses overlap. Its result only keeps the loads.
//
//go:noinline
func (x *index) warm(hashes []uint32) (sum uint64) {
	if len(x.blocks) > 1 && x.space == nil {
		for _, hash := range hashes {
			b, place := x.home(hash)
			sum += b.cells[place]
		}
	}
	return sum
}

func (x *index) grow() {
	old := x.blocks
	if old == nil {
		x.blocks, x.bits = []block{{cells: make([]uint64, 1<<leastIndexBits)}}, leastIndexBits
		return
	}
	x.bits++
	x.blocks = make([]block, 0, 2*len(old))
	for i := range old {
		first, wasOnDisk := len(x.blocks), old[i].disk != nil
		if wasOnDisk {
			old[i].load(noLine)
		}
		if x.bits <= blockBits {
			x.blocks = append(x.blocks, block{cells: make([]uint64, 1<<x.bits)})
		} else {
			x.blocks = append(x.blocks, block{cells: make([]uint64, blockCells)}, block{cells: make([]uint64, blockCells)})
		}
		for _, cell := range old[i].cells {
			if hash := uint32(cell >> 32); cell != 0 {
				b, place := x.home(hash)
				*b.probe(place, hash) = cell
			}
		}
		for old[i].cells = nil; wasOnDisk && first < len(x.blocks); first++ {
			x.blocks[first].unload(x.space)
		}
	}
}

// size returns the bytes that the index has in memory.
func (x *index) size() (bytes int64) {
	for _, b := range x.blocks {
		bytes += 8 * int64(len(b.cells))
	}
	return bytes
}

// unloadBlock moves a block to disk, and reports whether it could.
func (x *index) unloadBlock(to *scratch.Space) bool {
	for i := range x.blocks {
		if len(x.blocks[i].cells) == blockCells {
			x.space = to
			return x.blocks[i].unload(to)
		}
	}
	return false
}

func (x *index) release() {
	for _, b := range x.blocks {
		if b.disk != nil {
			b.disk.Release()
		}
	}
}
