package rowset

import "github.com/freshet-sql/freshet/exec/internal/scratch"

const (
	// An index doubles, and moves to disk, a block at a time, so it never holds two whole copies of itself.
	blockBits  = 16
	blockCells = 1 << blockBits
	blockLines = blockCells / scratch.LineWords
)

// block is part of an index: cells that are each a hash above a slot, within which a probe wraps around.
// To fail to read one from disk is to have lost memory, so that panics.
type block struct {
	cells []uint64
	// disk, when set, has the cells instead.
	disk *scratch.Array
}

func endsProbe(cell uint64, hash uint32) bool { return cell == 0 || uint32(cell>>32) == hash }

// probe returns the cell that holds a hash, or the empty one that would, starting from a place.
func (b *block) probe(place, hash uint32) *uint64 {
	for !endsProbe(b.cells[place], hash) {
		place = (place + 1) & uint32(len(b.cells)-1)
	}
	return &b.cells[place]
}

// probeDisk is probe for a block on disk. The cell is in line, whose number it returns.
func (b *block) probeDisk(place, hash uint32, line *scratch.Line) (cell *uint64, number int) {
	for number, at := int(place/scratch.LineWords), place%scratch.LineWords; ; number, at = (number+1)%blockLines, 0 {
		for b.read(number, line); at < scratch.LineWords; at++ {
			if endsProbe(line[at], hash) {
				return &line[at], number
			}
		}
	}
}

func (b *block) get(place, hash uint32) slot {
	if b.disk == nil {
		return slot(*b.probe(place, hash))
	}
	var line scratch.Line
	cell, _ := b.probeDisk(place, hash, &line)
	return slot(*cell)
}

func (b *block) set(place, hash uint32, at slot) (older slot) {
	value := uint64(hash)<<32 | uint64(at)
	if b.disk == nil {
		cell := b.probe(place, hash)
		older, *cell = slot(*cell), value
		return older
	}
	var line scratch.Line
	cell, number := b.probeDisk(place, hash, &line)
	if older, *cell = slot(*cell), value; b.disk.WriteLine(number, &line) != nil {
		// The change is already durable and cannot be refused, so the block returns to memory.
		b.load(number)
		copy(b.cells[number*scratch.LineWords:], line[:])
	}
	return older
}

func (b *block) read(number int, line *scratch.Line) {
	if err := b.disk.ReadLine(number, line); err != nil {
		panic(err)
	}
}

const noLine = -1

// load brings the block into memory, apart from one line.
func (b *block) load(except int) {
	b.cells = make([]uint64, blockCells)
	for number := range blockLines {
		if number != except {
			b.read(number, (*scratch.Line)(b.cells[number*scratch.LineWords:]))
		}
	}
	b.disk.Release()
	b.disk = nil
}

// unload moves a block of the full size to disk, and reports whether it could.
func (b *block) unload(to *scratch.Space) bool {
	disk, err := to.NewArray(b.cells)
	if err == nil {
		b.cells, b.disk = nil, disk
	}
	return err == nil
}
