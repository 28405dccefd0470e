package rowset

import (
	"math/rand/v2"
	"testing"
)

func TestIndexAgreesWithAMapAcrossBlocks(t *testing.T) {
	var x index
	random, model := rand.New(rand.NewPCG(1, 2)), map[uint32]slot{}
	for at := slot(1); at < 3<<blockBits; at++ {
		// The multiplier spreads a million values, so that some come again.
		hash := random.Uint32N(1<<20) * 2654435761
		if got, older := x.get(hash), x.set(hash, at); got != model[hash] || older != got {
			t.Fatalf("hash %d had slot %d, and was replaced as %d; want %d", hash, got, older, model[hash])
		}
		model[hash] = at
	}
	for hash, want := range model {
		if got := x.get(hash); got != want {
			t.Fatalf("hash %d has slot %d, want %d", hash, got, want)
		}
	}
	if x.used != len(model) || len(x.blocks) != 4 {
		t.Errorf("%d hashes count as %d, in %d blocks", len(model), x.used, len(x.blocks))
	}
}
