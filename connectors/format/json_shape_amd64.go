//go:build !purego

package format

import "golang.org/x/sys/cpu"

var matchShape = matchShapePortable

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 {
		matchShape = matchShapeAVX2
	}
}

// matchShapeAVX2 is matchShapePortable, 32 bytes at a time. It may stop early,
// at a line with a nested value, an exponent or a very long number.
//
//go:noescape
func matchShapeAVX2(steps []step, data []byte, pos, end int, cells []cell, width int) (rows, next int)
