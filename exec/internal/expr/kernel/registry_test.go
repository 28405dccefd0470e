package kernel

import (
	"maps"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/sql/funcs"
)

func TestSignaturesAndKernelsPairUp(t *testing.T) {
	checkPairs(t, scalarKernels(), funcs.Scalar, funcs.Operator)
	checkPairs(t, setKernels(), funcs.SetReturning)
}

func checkPairs[K any](t *testing.T, kernels table[K], kinds ...funcs.Kind) {
	keys := table[string]{}
	for key := range kernels {
		keys[key] = key
	}
	unused := maps.Clone(keys)
	for _, s := range funcs.All() {
		if !slices.Contains(kinds, s.Kind) || s.Host || s.Widened {
			continue
		}
		key, ok := keys.find(s)
		if !ok {
			t.Errorf("%s has no kernel", s)
		}
		delete(unused, key)
	}
	for key := range unused {
		t.Errorf("the kernel for %s serves no signature", key)
	}
}
