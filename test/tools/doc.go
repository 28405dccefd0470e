// Package tools runs real psql, reflection libraries and migration tools,
// unchanged, against the real binary. Each is installed into .cache on first use.
//
// What a tool prints is compared with a file in testdata; -rewrite records it.
package tools
