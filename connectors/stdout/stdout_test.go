package stdout

import (
	"errors"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

func TestEachModePrintsItsOperations(t *testing.T) {
	for mode, c := range map[connectors.Mode]struct {
		counts []int64
		want   []string
	}{
		connectors.Append:   {[]int64{1}, []string{`insert","row":{"n":0}`}},
		connectors.Upsert:   {[]int64{1, -1}, []string{`upsert","row":{"n":0}`, `delete","row":{"n":1}`}},
		connectors.Complete: {[]int64{1}, []string{`truncate"`, `insert","row":{"n":0}`}},
	} {
		var out strings.Builder
		config := connectors.Config{Columns: []types.Column{{Name: "n", Type: types.Int8}}, Mode: mode}
		sink, err := connector(&out).Sink.Open(t.Context(), connectors.SinkConfig{Config: config, Query: "q"})
		if err != nil {
			t.Fatal(err)
		}
		rows := batch.NewBuilder([]types.Type{types.Int8})
		for i, count := range c.counts {
			rows.AppendValues(count, types.IntValue(int64(i)))
		}
		err = errors.Join(sink.Begin(t.Context(), 7), sink.Write(t.Context(), rows.Finish()), sink.Commit(t.Context()), sink.Close())
		want := ""
		for _, rest := range c.want {
			want += `{"query":"q","batch":7,"op":"` + rest + "}\n"
		}
		if err != nil || out.String() != want {
			t.Errorf("%s: got %v and\n%swant\n%s", mode, err, out.String(), want)
		}
	}
}
