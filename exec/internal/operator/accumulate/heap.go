package accumulate

// heaps is a pairing heap of entries for each group.
type heaps struct {
	roots cells[ref]
	links cells[link]
	// compare orders entries; when it is nil a heap is only a set.
	compare func(a, b int32) int
}

// ref is an entry's id plus one, so that 0 is none.
type ref int32

// link ties an entry to its first child and its next sibling, and back to its
// previous sibling or, if it is the first, its parent.
type link struct{ child, next, back ref }

func (h *heaps) at(r ref) *link { return &h.links[r-1] }

// top returns a group's least entry, or -1.
func (h *heaps) top(group int32) int32 { return int32(h.roots[group]) - 1 }

func (h *heaps) insert(group, id int32) {
	h.links[id] = link{}
	h.roots[group] = h.meld(h.roots[group], ref(id+1))
}

func (h *heaps) remove(group, id int32) {
	r, l := ref(id+1), h.links[id]
	rest := h.meldSiblings(l.child)
	if h.roots[group] == r {
		h.roots[group] = rest
		return
	}
	if back := h.at(l.back); back.child == r {
		back.child = l.next
	} else {
		back.next = l.next
	}
	if l.next != 0 {
		h.at(l.next).back = l.back
	}
	h.roots[group] = h.meld(h.roots[group], rest)
}

// meld joins two heaps, and returns the root.
func (h *heaps) meld(a, b ref) ref {
	if a == 0 || b == 0 {
		return a | b
	}
	if h.compare != nil && h.compare(int32(b)-1, int32(a)-1) < 0 {
		a, b = b, a
	}
	parent, child := h.at(a), h.at(b)
	child.next, child.back = parent.child, a
	if parent.child != 0 {
		h.at(parent.child).back = b
	}
	parent.child = b
	return a
}

// meldSiblings joins a list of heaps in pairs from the left, and then the pairs from the right.
func (h *heaps) meldSiblings(first ref) ref {
	var pairs ref
	for first != 0 {
		a, b := first, h.at(first).next
		if first = 0; b != 0 {
			first = h.at(b).next
		}
		pair := h.meld(a, b)
		h.at(pair).next, pairs = pairs, pair
	}
	var root ref
	for pairs != 0 {
		pair := pairs
		pairs, h.at(pair).next = h.at(pair).next, 0
		root = h.meld(pair, root)
	}
	return root
}

// appendMembers appends a group's entries, in no useful order.
func (h *heaps) appendMembers(ids []int32, group int32) []int32 {
	if h.roots[group] == 0 {
		return ids
	}
	ids = append(ids, h.top(group))
	for i := len(ids) - 1; i < len(ids); i++ {
		for child := h.links[ids[i]].child; child != 0; child = h.at(child).next {
			ids = append(ids, int32(child)-1)
		}
	}
	return ids
}
