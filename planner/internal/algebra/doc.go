// Package algebra builds, inspects and transforms plans and their expressions.
//
// Nodes and expressions are never changed in place: a transformation returns a
// new graph, and returns the same pointer for a part that it left alone, so
// shared inputs stay shared.
package algebra
