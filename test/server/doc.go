// Package server tests the binary as an operator meets it: its commands and
// flags, signals and crashes, and the README's example.
package server
