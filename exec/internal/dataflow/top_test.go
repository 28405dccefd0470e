package dataflow_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/exec/internal/dataflow"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// Upserts from a top-N pass straight through the output stage, where a multiset's changes are added up first.
func TestUpsertsOfTopRowsAgreeWithTheirChanges(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 3))
		retracts := r.IntN(2) == 0
		op := &plan.TopN{Partition: []int{keyColumn}, Order: []plan.SortKey{{Column: valueColumn}}, Rank: "row_number", Limit: 1 + r.Int64N(3)}
		columns, key := eventTypes, []int{keyColumn}
		if op.WithRank = op.Limit > 1; op.WithRank {
			columns, key = append(slices.Clip(columns), types.Int8), append(key, len(columns))
		}
		root := above(scanOf(!retracts), op, plan.Props{}, columns...)
		upserts, multiset := newDriver(t, queryOf(root, plan.Upsert, key...), 1), newDriver(t, queryOf(root, plan.Multiset), 1)
		got, want := &sink{t: t, query: upserts.query, rows: map[string]string{}}, &sink{t: t, query: multiset.query, rows: map[string]string{}}
		upserts.overwritten = collect(&got.overwritten)
		for h, step := (history{Rand: r}), 0; step < 16; step++ {
			events := h.next(retracts)
			upserts.chunkSize = 1 + r.IntN(12)
			got.apply(upserts.step(dataflow.NoWatermark, events...), false)
			want.apply(multiset.step(dataflow.NoWatermark, events...), false)
			if got, want := slices.Sorted(maps.Values(got.rows)), slices.Sorted(maps.Values(want.rows)); !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: got %s, want %s", seed, step, strings.Join(got, " "), strings.Join(want, " "))
			}
		}
	}
}
