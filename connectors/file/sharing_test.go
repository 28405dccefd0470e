package file

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
)

// reading is a source, and all that it made of its next span.
type reading struct {
	connectors.Source
	first    *batch.Batch
	rows     []string
	rejected []string
	// last is the place of the last row.
	last batch.Place
}

func (r *reading) finish(t *testing.T) {
	require.NoError(t, r.Refresh(t.Context()))
	span, err := r.Next(t.Context(), 1<<30)
	require.NoError(t, err)
	for chunk, err := range r.Read(t.Context(), span.Offsets) {
		require.NoError(t, err)
		batches, rejects, err := chunk.Decode()
		require.NoError(t, err)
		for _, rows := range batches {
			if r.first == nil {
				r.first = rows
			}
			r.rows, r.last = append(r.rows, showRows(rows)...), rows.Origin.Locate(rows.N-1)
		}
		for _, reject := range rejects {
			r.rejected = append(r.rejected, reject.Position)
		}
		chunk.Release()
	}
	require.NoError(t, r.Advance(span.Offsets))
}

func TestQueriesShareDecodingButNotRejects(t *testing.T) {
	const rows, faulty = 80_000, 40_000
	var text strings.Builder
	for i := 1; i <= rows; i++ {
		id := fmt.Sprint(i)
		if i == faulty {
			id = "true"
		}
		fmt.Fprintf(&text, `{"id":%s,"name":"row %d"}`+"\n", id, i)
	}
	s := newStream(t, "in", "json")
	s.write("in/a.json", text.String())
	x := &exchange{circles: map[string]*circle{}}
	open := func(columns ...int) *reading {
		config := s.config
		config.Read, config.Bounded = columns, true
		source, err := x.openSource(t.Context(), config)
		require.NoError(t, err)
		return &reading{Source: source}
	}
	names, ids, both, leaver := open(1), open(0), open(1, -1, 0), open(0)
	for _, r := range []*reading{names, ids, both} {
		r.finish(t)
		expect(t, []string{r.last.Position, string(r.last.Raw)}, "in/a.json, line 80000", `{"id":80000,"name":"row 80000"}`)
	}
	expect(t, []int{len(names.rows), len(ids.rows), len(both.rows)}, rows, rows-1, rows-1)
	expect(t, names.rejected)
	expect(t, append(ids.rejected, both.rejected...), "in/a.json, line 40000", "in/a.json, line 40000")
	expect(t, []string{names.rows[faulty-1], ids.rows[0], both.rows[rows-2]}, "row 40000", "1", "row 80000|in/a.json|80000")
	if &ids.first.Columns[0].Ints[0] != &both.first.Columns[2].Ints[0] {
		t.Error("the first range was decoded twice")
	}

	require.NoError(t, leaver.Close())
	expect(t, []int{x.bytes, x.oldest.Len()}, 0, 0)
	for _, r := range []*reading{names, ids, both} {
		require.NoError(t, r.Close())
	}
	expect(t, []int{len(x.circles)}, 0)
}

func TestSharesAreBounded(t *testing.T) {
	x := &exchange{circles: map[string]*circle{}}
	join := func(columns ...int) *member {
		m, err := x.join(connectors.SourceConfig{Read: columns}, &ledger{})
		require.NoError(t, err)
		return m
	}
	large := batch.New(1, &batch.Vector{Ints: make([]int64, maxShared/3/8)})
	decodes := func(m *member, from int64) (decoded bool) {
		rows, _ := m.shared(rangeKey{from: from}, func([]int) *batch.Batch {
			decoded = true
			return large
		})
		return decoded || rows == nil
	}
	quick, slow := join(0), join(0)
	for from := range int64(4) {
		decodes(quick, from)
	}
	newcomer := join(1)
	expect(t, []bool{decodes(newcomer, 3), decodes(slow, 3), decodes(slow, 2), decodes(slow, 1)}, true, false, false, true)
}
