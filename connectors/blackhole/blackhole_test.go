package blackhole

import (
	"errors"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
)

func TestTakesABatchAndKeepsNoMarker(t *testing.T) {
	ctx, spec := t.Context(), Connector().Sink
	sink, err := spec.Open(ctx, connectors.SinkConfig{Written: 3})
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(spec.Check(ctx, connectors.Config{}), sink.Begin(ctx, 4), sink.Write(ctx, batch.New(10)), sink.Commit(ctx), sink.Close())
	if err != nil || sink.LastBatch() != 0 {
		t.Fatalf("got %v and last batch %d", err, sink.LastBatch())
	}
}
