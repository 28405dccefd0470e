package binlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
)

// The edits of a partial JSON update.
const (
	replaceEdit = iota
	insertEdit
	removeEdit
)

// pathStep matches .key, ."key", [3], [last] or [last-3].
var pathStep = regexp.MustCompile(`^(?:\.("(?:[^"\\]|\\.)*")|\.([^.\["]+)|\[(last)?-?(\d*)\])`)

func (n *node) applyPatch(patch []byte) error {
	for c := (cursor{data: patch}); len(c.data) > 0; {
		edit, path := c.int(1), c.take(c.packed())
		var value node
		if edit != removeEdit {
			value = rootOf(c.take(c.packed()))
		}
		if steps, ok := bytes.CutPrefix(path, []byte("$")); c.failed || !ok || !n.edit(edit, steps, value) {
			return errMalformed.WithDetail("A partial JSON update at %s does not fit the value before it.", path)
		}
	}
	return nil
}

// edit applies one edit at a path below n, and reports whether it could.
func (n *node) edit(edit int, path []byte, value node) bool {
	if len(path) == 0 {
		*n = value
		return edit == replaceEdit
	}
	step := pathStep.FindSubmatch(path)
	if step == nil || !n.open() || n.isObject() != (path[0] == '.') {
		return false
	}
	at, key, found := n.find(step)
	switch rest := path[len(step[0]):]; {
	case len(rest) > 0 || edit == replaceEdit:
		return found && n.members[at].edit(edit, rest, value)
	case edit == insertEdit && (!found || !n.isObject()):
		n.members = slices.Insert(n.members, at, member{key, value})
	case edit == removeEdit && found:
		n.members = slices.Delete(n.members, at, at+1)
	default:
		return false
	}
	return true
}

func (n *node) open() bool {
	if !n.opened && n.isContainer() {
		n.opened = n.each(func(m member) bool {
			n.members = append(n.members, m)
			return true
		})
	}
	return n.opened
}

// find returns where the member that a step names is, or would go.
func (n *node) find(step [][]byte) (at int, key []byte, found bool) {
	quoted, key, fromEnd, index := step[1], step[2], step[3] != nil, step[4]
	if !n.isObject() {
		if at, _ = strconv.Atoi(string(index)); fromEnd { // [last] has no number, and means 0 from the end
			at = len(n.members) - 1 - at
		}
		return min(max(at, 0), len(n.members)), nil, at >= 0 && at < len(n.members)
	}
	if unquoted := ""; quoted != nil && json.Unmarshal(quoted, &unquoted) == nil {
		key = []byte(unquoted)
	}
	at, found = slices.BinarySearchFunc(n.members, key, func(m member, key []byte) int {
		return cmp.Or(len(m.key)-len(key), bytes.Compare(m.key, key))
	})
	return at, key, found
}
