//go:build !purego

package format

import "golang.org/x/sys/cpu"

var matchLines matcher = matchPortable

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 {
		matchLines = matchAVX2
	}
}

// matchAVX2 is a matcher that looks at 32 bytes at a time. It leaves to the
// parser what is rare: tabs, exponents, very long keys and numbers, escapes in
// keys, repeated keys and deep nesting.
//
//go:noescape
func matchAVX2(steps []step, keys *keyTable, data []byte, pos, end int, cells []cell, width int) (rows, next int)
