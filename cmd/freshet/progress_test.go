package main

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/exec/engine"
)

func TestOnlyABackfillIsLogged(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

	queries := []engine.QueryStatus{{Name: "filling", Backlog: 9e6}, {Name: "busy", Backlog: 50}, {Name: "burst"}, {Name: "paused", Backlog: 9e6}}
	p := newProgress(func() []engine.QueryStatus { return queries })
	p.at = p.at.Add(-time.Hour)
	queries = []engine.QueryStatus{
		{Name: "filling", Status: "running", RowsIn: 3_603_000, Backlog: 5e6},
		{Name: "busy", Status: "running", RowsIn: 3_603_000, Backlog: 50},
		{Name: "burst", Status: "running", RowsIn: 3_603_000, Backlog: 5e6},
		{Name: "paused", Status: "paused", Backlog: 9e6},
	}
	p.logBackfills()
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "query=filling backlog=5000000 rows_per_second=1000") {
		t.Errorf("logged %q", got)
	}
}
