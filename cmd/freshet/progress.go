package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// Work in a terminal reports at progressInterval, and a server's at logInterval.
const (
	progressInterval = 2 * time.Second
	logInterval      = 10 * time.Second
)

// progress tells how far the queries have got, and how fast since it last did.
type progress struct {
	queries func() []engine.QueryStatus
	at      time.Time
	before  map[string]engine.QueryStatus
}

func newProgress(queries func() []engine.QueryStatus) *progress {
	p := &progress{queries: queries}
	p.each(func(engine.QueryStatus, int64) {})
	return p
}

func (p *progress) each(report func(q engine.QueryStatus, rowsPerSecond int64)) {
	now, current := time.Now(), map[string]engine.QueryStatus{}
	for _, q := range p.queries() {
		report(q, int64(float64(max(q.RowsIn-p.before[q.Name].RowsIn, 0))/now.Sub(p.at).Seconds()))
		current[q.Name] = q
	}
	p.at, p.before = now, current
}

func (p *progress) print() {
	p.each(func(q engine.QueryStatus, rate int64) {
		line := fmt.Sprintf("%s: %s, %s rows in, %s out, %s rejected",
			q.Name, q.Status, humanize.Comma(q.RowsIn), humanize.Comma(q.RowsOut), humanize.Comma(q.RowsRejected))
		if q.Status == "running" && q.Backlog > 0 {
			line += fmt.Sprintf("; %s a second, %s to go", humanize.Comma(rate), humanize.Comma(q.Backlog))
		}
		fmt.Fprintln(os.Stderr, line)
	})
}

// logBackfills logs the queries that were behind at the last look, and have more than a second's work left.
func (p *progress) logBackfills() {
	p.each(func(q engine.QueryStatus, rate int64) {
		if q.Status == "running" && rate > 0 && q.Backlog > rate && p.before[q.Name].Backlog > 0 {
			slog.Info("catching up", "query", q.Name, "backlog", q.Backlog, "rows_per_second", rate)
		}
	})
}

// reportWait logs, until done is called, that slow work goes on.
func reportWait(work string) (done func()) {
	start := time.Now()
	return every(logInterval, func() { slog.Info("still "+work, "elapsed", time.Since(start).Round(time.Second)) })
}

// every calls report at an interval, until stop returns.
func every(interval time.Duration, report func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		var logged error // A fault in reporting is not worth ending the work for.
		defer sqlerr.Recover(&logged)
		for pause(ctx, interval) {
			report()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
