package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/connectors/file/internal/storage"
	"github.com/freshet-sql/freshet/connectors/file/internal/watch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// A watched folder is listed again this often, in case a change went unreported.
	rescanInterval = 30 * time.Second
	// pollInterval is for a folder that cannot be watched. Both intervals grow so
	// that listing takes a small share of the time.
	pollInterval = time.Second
	// retryInterval is how soon a file that was being written is looked at again.
	retryInterval = 250 * time.Millisecond
)

// finder compares the selected files with the ledger, and queues the new ones.
type finder struct {
	*selection
	ledger *ledger
	ready  queue
	// unsettled holds the files to look at again, with what the watcher last said of each.
	unsettled map[string]watch.Event
	// changed holds the present versions of files that differ from the ledger.
	changed map[string]storage.Info

	// watcher is nil unless every change will be reported.
	watcher *watch.Watcher
	// nextScan is when all files are next listed.
	nextScan time.Time
}

func newFinder(files *selection, read *ledger) *finder {
	return &finder{
		selection: files, ledger: read, ready: queue{byName: map[string]*storage.Info{}},
		unsettled: map[string]watch.Event{}, changed: map[string]storage.Info{},
	}
}

// refresh takes in all that has happened to the files. With a watcher, its cost
// follows the number of changes and not the number of files.
func (f *finder) refresh(ctx context.Context) error {
	lost := true
	if f.watcher != nil {
		var changes map[string]watch.Event
		changes, lost = f.watcher.Changes()
		for name, event := range changes {
			f.unsettled[name] = cmp.Or(event, f.unsettled[name])
		}
	}
	var err error
	if lost || !time.Now().Before(f.nextScan) {
		err = f.scan(ctx)
	}
	if err == nil {
		err = f.settle(ctx)
	}
	if err != nil {
		f.nextScan = time.Time{}
	}
	return err
}

// nextLook returns how long it is until a refresh is due, if the watcher stays silent.
func (f *finder) nextLook() time.Duration {
	if len(f.unsettled) > 0 && f.local != nil {
		return retryInterval
	}
	return time.Until(f.nextScan)
}

// scan lists every file.
func (f *finder) scan(ctx context.Context) error {
	start := time.Now()
	seen := make(map[string]bool, len(f.ledger.files))
	err := f.list(ctx, f.folder, func(info storage.Info) {
		seen[info.Name] = true
		f.compare(info)
	})
	if err != nil {
		return f.explain(f.folder, err)
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(f.ledger.files)), maps.Keys(f.ready.byName)) {
		if !seen[name] {
			f.missing(name)
		}
	}
	if took := time.Since(start); f.watcher != nil {
		f.nextScan = time.Now().Add(max(rescanInterval, 500*took))
	} else {
		f.nextScan = time.Now().Add(max(pollInterval, 10*took))
	}
	return nil
}

// list watches each folder before it lists it, so that no file falls between the two.
func (f *finder) list(ctx context.Context, folder string, visit func(storage.Info)) error {
	if f.watch(folder); f.path != f.folder && f.local == nil {
		// Listing a single object's folder could mean listing the whole bucket.
		info, err := f.store.Stat(ctx, f.path)
		if err == nil && !info.Folder {
			visit(info)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	return f.store.Walk(ctx, folder, func(name string, isFolder bool) bool {
		wanted := f.wanted(name, isFolder)
		if wanted && isFolder {
			f.watch(name)
		}
		return wanted
	}, visit)
}

func (f *finder) watch(folder string) {
	if f.watcher == nil {
		return
	}
	err := f.watcher.Add(f.local.Path(folder), folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) || f.local.Shared(folder) {
		f.stopWatching()
		f.nextScan = time.Time{}
	}
}

func (f *finder) stopWatching() {
	if f.watcher != nil {
		f.watcher.Close()
		f.watcher = nil
	}
}

// compare files a version under changed or unsettled, unless it is known. It
// reports whether it is new. An empty file is not, since its writer may be about to begin.
func (f *finder) compare(info storage.Info) (isNew bool) {
	if read := f.ledger.files[info.Name]; read != nil {
		read.Gone = time.Time{}
		if delete(f.changed, info.Name); !read.Same(info) {
			f.changed[info.Name] = info
		}
		return false
	}
	if queued := f.ready.byName[info.Name]; queued != nil && queued.Same(info) {
		return false
	}
	if f.ready.remove(info.Name); info.Size == 0 {
		return false
	}
	if f.local == nil {
		f.admit(info) // an object appears whole, and a bucket is listed in name order
	} else {
		f.suspect(info.Name)
	}
	return true
}

func (f *finder) admit(info storage.Info) {
	f.ready.push(info)
	delete(f.unsettled, info.Name)
}

// suspect has a file looked at again.
func (f *finder) suspect(name string) {
	if _, known := f.unsettled[name]; !known {
		f.unsettled[name] = watch.Touched
	}
}

func (f *finder) missing(name string) {
	f.ready.remove(name)
	delete(f.changed, name)
	if read := f.ledger.files[name]; read != nil && read.Gone.IsZero() {
		read.Gone = time.Now()
	}
}

// newFiles looks at the unsettled names, and returns those that are new files, in order.
func (f *finder) newFiles(ctx context.Context) ([]string, error) {
	fresh := map[string]bool{}
	visit := func(info storage.Info) { fresh[info.Name] = f.compare(info) }
	for _, name := range slices.Sorted(maps.Keys(f.unsettled)) {
		info, err := f.store.Stat(ctx, name)
		if err == nil && !info.Folder {
			visit(info)
		} else if err == nil && f.local != nil && !f.local.IsLink(name) {
			err = f.list(ctx, name, visit)
		}
		if errors.Is(err, fs.ErrNotExist) {
			f.missing(name)
		} else if err != nil {
			return nil, f.explain(name, err)
		}
	}
	maps.DeleteFunc(f.unsettled, func(name string, _ watch.Event) bool { return !fresh[name] || f.local == nil })
	names := slices.Sorted(maps.Keys(f.unsettled))
	if i := slices.IndexFunc(names, func(name string) bool { return !utf8.ValidString(name) }); i >= 0 {
		return nil, sqlerr.New(sqlerr.CharacterNotInRepertoire, "file name %q is not UTF-8", names[i]).WithHint("Rename the file.")
	}
	return names, nil
}

// changeError reports the first of the files that changed after they were read.
func (f *finder) changeError() error {
	if len(f.changed) == 0 {
		return nil
	}
	now := f.changed[slices.Min(slices.Collect(maps.Keys(f.changed)))]
	was := f.ledger.files[now.Name]
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q changed after it was read", f.store.Display(now.Name)).
		WithDetail("It had %d bytes (version %s) and now has %d (version %s).", was.Size, was.Version, now.Size, now.Version).
		WithHint("Each file is read once, so give new rows a new file name. RESUME QUERY .. SKIP MISSING goes on without the change.")
}
