package harness

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

func soaking() bool { return os.Getenv("SOAK") != "" }

// Rounds returns how often a randomised test repeats: long under "make soak", and otherwise quick.
func Rounds(quick, long int) int {
	if soaking() {
		return long
	}
	return quick
}

// Seed returns a randomised test's seed: the variable SEED if it is set, a new
// one under "make soak", and otherwise 1. A test that fails prints it.
func Seed(t testing.TB) uint64 {
	seed := uint64(1)
	if text := os.Getenv("SEED"); text != "" {
		seed = Must(strconv.ParseUint(text, 10, 64))(t)
	} else if soaking() {
		seed = rand.Uint64()
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat with SEED=%d", seed)
		}
	})
	return seed
}
