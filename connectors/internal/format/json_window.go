package format

import (
	"bytes"
	"slices"
)

// windowSize keeps a window in the processor's first cache from marking until conversion.
const windowSize = 8 << 10

// window is some whole lines of a block, with a bit for each byte. Finding where a
// value ends is the step that all later ones wait for, and a bitmap halves that wait.
type window struct {
	// The bitmaps start at from, and the lines end at to.
	from, to int
	// stops marks quotes, backslashes and control characters.
	stops, nonDigits []uint32
	// asciiFrom is where the bytes up to to are known to be ASCII from.
	asciiFrom int
}

// advance moves the window to the line at pos.
func (g *group) advance(pos int) {
	const wordBits, spareWords = 32, 3
	w, last := &g.window, min(pos+windowSize, g.end-1)
	w.from, w.to = pos&^(wordBits-1), last+bytes.IndexByte(g.data[last:], '\n')+1
	// A load from a bitmap may reach into the spare words, but a line feed's bit comes before them.
	words := (w.to-w.from)/wordBits + 1
	w.stops, w.nonDigits = slices.Grow(w.stops[:0], words+spareWords)[:words], slices.Grow(w.nonDigits[:0], words+spareWords)[:words]
	if g.loops.mark == nil || !g.loops.mark(g.data[w.from:], w.stops, w.nonDigits) {
		w.asciiFrom = w.to
	}
}
