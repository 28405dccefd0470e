package types

import (
	"bytes"
	"cmp"
)

func compareJSONB(aText, bText []byte) int {
	a, b := decodeJSONB(aText), decodeJSONB(bText)
	// PostgreSQL puts an empty array before every scalar, but only at the top level.
	aEmpty, bEmpty := a.kind == jsonArray && len(a.members) == 0, b.kind == jsonArray && len(b.members) == 0
	if aEmpty || bEmpty {
		return cmp.Compare(boolByte(bEmpty), boolByte(aEmpty))
	}
	return a.compare(b)
}

func (n jsonNode) compare(m jsonNode) int {
	if order := cmp.Or(cmp.Compare(n.kind, m.kind), cmp.Compare(len(n.members), len(m.members))); order != 0 {
		return order
	}
	if n.kind == jsonNumber {
		return compareNumberText(n.text, m.text)
	}
	for i, member := range n.members {
		if order := cmp.Or(bytes.Compare(member.key, m.members[i].key), member.compare(m.members[i])); order != 0 {
			return order
		}
	}
	return bytes.Compare(n.text, m.text)
}

// splitNumber takes apart a number with no exponent, and drops the fraction's trailing zeros.
func splitNumber(text []byte) (negative bool, whole, fraction []byte) {
	text, negative = cutSign(text)
	whole, fraction, _ = bytes.Cut(text, []byte("."))
	return negative, whole, bytes.TrimRight(fraction, "0")
}

func compareNumberText(a, b []byte) int {
	aNegative, aWhole, aFraction := splitNumber(a)
	bNegative, bWhole, bFraction := splitNumber(b)
	if aNegative != bNegative {
		return cmp.Compare(boolByte(bNegative), boolByte(aNegative))
	}
	order := cmp.Or(compareShortFirst(aWhole, bWhole), bytes.Compare(aFraction, bFraction))
	if aNegative {
		return -order
	}
	return order
}

func (n jsonNode) appendKey(dst []byte) []byte {
	dst = appendCounted(append(dst, byte(n.kind)), n.key)
	if n.kind == jsonNumber {
		negative, whole, fraction := splitNumber(n.text)
		return appendCounted(appendCounted(append(dst, boolByte(negative)), whole), fraction)
	}
	dst = appendVarints(appendCounted(dst, n.text), int64(len(n.members)))
	for _, member := range n.members {
		dst = member.appendKey(dst)
	}
	return dst
}
