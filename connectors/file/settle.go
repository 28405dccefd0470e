package file

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/freshet-sql/freshet/connectors/file/internal/storage"
	"github.com/freshet-sql/freshet/connectors/file/internal/watch"
	"github.com/freshet-sql/freshet/connectors/internal/pause"
)

// How long a file must have been left alone before it is read.
const (
	// quietClosed is for a file that no one has open. It outlasts a tick of the
	// clock that stamps files, so any later write gives the file a new version.
	quietClosed = 10 * time.Millisecond
	// quietUnknown is for a file whose writers cannot be seen.
	quietUnknown = time.Second
	// quietOpen is for one that the watcher saw written and not closed. Nobody waits for it.
	quietOpen = time.Minute
)

// settle queues the new files that are whole. It waits for those that are just
// too young to tell, so that a file finished before the call is never left out.
func (f *finder) settle(ctx context.Context) error {
	names, err := f.newFiles(ctx)
	if err != nil {
		return err
	}
	type candidate struct {
		storage.Info
		young bool
	}
	var candidates []candidate
	var longest time.Duration
	for _, name := range names {
		info, wait, err := f.probe(name)
		if err != nil {
			return err
		}
		if wait <= quietUnknown {
			candidates, longest = append(candidates, candidate{info, wait > 0}), max(longest, wait)
		}
	}
	if err := pause.For(ctx, longest); err != nil {
		return err
	}
	for _, c := range candidates {
		if c.young {
			if now, wait, err := f.probe(c.Name); err != nil {
				return err
			} else if wait > quietUnknown || !now.Same(c.Info) {
				continue
			}
		}
		f.admit(c.Info)
	}
	return nil
}

// probe returns a file's version, and how much longer it must stay so to count as whole.
func (f *finder) probe(name string) (storage.Info, time.Duration, error) {
	info, writers, err := f.local.Probe(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return info, 0, f.explain(name, err)
	}
	quiet := quietUnknown
	switch event := f.unsettled[name]; {
	case err != nil, writers == storage.SomeWriters, info.Size == 0:
		return info, quietOpen, nil
	case writers == storage.NoWriters, event == watch.Finished:
		quiet = quietClosed
	case event == watch.Writing:
		quiet = quietOpen
	}
	return info, quiet - max(time.Since(info.Modified), 0), nil
}
