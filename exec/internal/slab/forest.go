package slab

import (
	"math"
	"math/rand/v2"
)

// Forest orders ids by an int64 key, and then by id, in any number of trees.
// An id is in at most one tree. They are treaps, so each operation takes
// logarithmic time. The zero value is empty.
type Forest struct{ nodes []treeNode }

// Tree is one tree of a Forest; the zero value is empty. It is its root's id plus one.
type Tree int32

type treeNode struct {
	key         int64
	left, right Tree
	priority    uint32
}

// None is the id that a search returns when it finds nothing.
const None int32 = -1

func (f *Forest) at(t Tree) *treeNode { return &f.nodes[t-1] }

// before reports whether the root of t comes before a key and id.
func (f *Forest) before(t Tree, key int64, id int32) bool {
	own := f.at(t).key
	return own < key || own == key && int32(t)-1 < id
}

// Key returns the key with which id was inserted.
func (f *Forest) Key(id int32) int64 { return f.nodes[id].key }

// Size returns the bytes that the forest takes in memory.
func (f *Forest) Size() int { return 24 * len(f.nodes) }

// Insert adds id to a tree.
func (f *Forest) Insert(tree *Tree, id int32, key int64) {
	f.nodes = Extend(f.nodes, int(id)+1)
	node := &f.nodes[id]
	*node = treeNode{key: key, priority: rand.Uint32()}
	for *tree != 0 && f.at(*tree).priority > node.priority {
		tree = f.toward(*tree, key, id)
	}
	// What was here is split between the new node's two sides.
	left, right := &node.left, &node.right
	for rest := *tree; rest != 0; {
		if n := f.at(rest); f.before(rest, key, id) {
			*left, left, rest = rest, &n.right, n.right
		} else {
			*right, right, rest = rest, &n.left, n.left
		}
	}
	*left, *right, *tree = 0, 0, Tree(id+1)
}

func (f *Forest) toward(t Tree, key int64, id int32) *Tree {
	if f.before(t, key, id) {
		return &f.at(t).right
	}
	return &f.at(t).left
}

// Remove takes id out of the tree that holds it.
func (f *Forest) Remove(tree *Tree, id int32) {
	node := f.nodes[id]
	for *tree != Tree(id+1) {
		tree = f.toward(*tree, node.key, id)
	}
	left, right := node.left, node.right
	for left != 0 && right != 0 {
		if l, r := f.at(left), f.at(right); l.priority > r.priority {
			*tree, tree, left = left, &l.right, l.right
		} else {
			*tree, tree, right = right, &r.left, r.left
		}
	}
	*tree = left | right
}

// around returns the last id before a key and id, and the first that is not.
func (f *Forest) around(t Tree, key int64, id int32) (below, above int32) {
	below, above = None, None
	for t != 0 {
		if f.before(t, key, id) {
			below, t = int32(t)-1, f.at(t).right
		} else {
			above, t = int32(t)-1, f.at(t).left
		}
	}
	return below, above
}

// Around returns the last id whose key is at most key, and the first whose key is greater.
func (f *Forest) Around(t Tree, key int64) (below, above int32) {
	return f.around(t, key, math.MaxInt32)
}

// First returns the first id of a tree.
func (f *Forest) First(t Tree) int32 {
	_, first := f.around(t, math.MinInt64, 0)
	return first
}

// Previous returns the id before one that is, or was last, in the tree.
func (f *Forest) Previous(t Tree, id int32) int32 {
	previous, _ := f.around(t, f.Key(id), id)
	return previous
}

// Next returns the id after one that is, or was last, in the tree.
func (f *Forest) Next(t Tree, id int32) int32 {
	_, next := f.around(t, f.Key(id), id+1)
	return next
}
