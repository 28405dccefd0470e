// Package connectors tests the built-in connectors through the real binary,
// against real systems, with other programs as their readers and writers.
package connectors
