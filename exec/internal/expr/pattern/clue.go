package pattern

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// unbounded is a width beyond that of any text.
const unbounded = 1 << 40

// clue is literal text that every match holds, at most lead bytes after its start.
// Go's engine searches for such text only when a match begins with it, and otherwise
// tries every position, which is some fifty times slower. The zero value is no clue.
type clue struct {
	text string
	lead int
}

// clueOf returns the longest literal that is a bounded way into a match or, failing that, anywhere.
func clueOf(source string) (best clue) {
	re, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return clue{}
	}
	lead := 0
	for i, part := range sequence(nil, re) {
		literal := part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0
		if i == 0 && (literal || part.Op == syntax.OpBeginText) {
			return clue{}
		}
		if text := string(part.Rune); literal && len(text) > len(best.text) && (lead < unbounded || best.text == "" || best.lead >= unbounded) {
			best = clue{text, lead}
		}
		lead = min(lead+widest(part), unbounded)
	}
	return best
}

// sequence appends the parts that a match is made of, one after another.
func sequence(parts []*syntax.Regexp, re *syntax.Regexp) []*syntax.Regexp {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return append(parts, re)
	}
	for _, sub := range re.Sub {
		parts = sequence(parts, sub)
	}
	return parts
}

// widest returns a number of bytes that no match exceeds.
func widest(re *syntax.Regexp) (width int) {
	for _, sub := range re.Sub {
		width += widest(sub)
	}
	switch {
	case re.Op == syntax.OpStar, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Max < 0:
		return unbounded
	case re.Op == syntax.OpRepeat:
		width *= re.Max
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		width = len(string(re.Rune))
	case re.Op == syntax.OpLiteral:
		width = utf8.UTFMax * len(re.Rune)
	case re.Op == syntax.OpCharClass, re.Op == syntax.OpAnyChar, re.Op == syntax.OpAnyCharNotNL:
		width = utf8.UTFMax
	}
	return min(width, unbounded)
}

// earliest returns the first offset, from one on, at which a match could start, or -1.
func (c clue) earliest(s string, from int) int {
	found := strings.Index(s[from:], c.text)
	if found < 0 {
		return -1
	}
	start := from + max(found-c.lead, 0)
	for start > from && !utf8.RuneStart(s[start]) {
		start--
	}
	return start
}
