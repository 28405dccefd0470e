package waltest

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/freshet-sql/freshet/checkpoint/wal"
)

var cases = []struct {
	name string
	run  func(*trial)
}{
	{"order", order},
	{"sizes", sizes},
	{"concurrent appends", concurrentAppends},
	{"scan control", scanControl},
	{"reader alone", readerAlone},
	{"reader beside a writer", readerBesideWriter},
	{"invalid handles", invalidHandles},
	{"trim", trim},
	{"torn tail", tornTail},
	{"one writer", oneWriter},
	{"idle", idle},
	{"cancelled and closed", cancelledAndClosed},
}

func order(t *trial) {
	log := t.open()
	for range 2 {
		t.expect(log, nil, t.want)
		t.fill(log)
		log = t.reopen(log)
	}
	for i, e := range t.want {
		if i%7 == 0 || i == len(t.want)-1 {
			t.expect(log, e.handle, t.want[i+1:])
		}
	}
}

func sizes(t *trial) {
	log := t.open()
	t.append(log, 0)
	t.append(log, 5, 3<<20, 0, 200<<10, 200<<10, 1<<20)
	t.append(log, slices.Repeat([]int{3}, 100)...)
	t.expect(t.reopen(log), nil, t.want)
}

func concurrentAppends(t *trial) {
	log := t.open()
	const writers, perAppend = 8, 3
	records := t.records(slices.Repeat([]int{40}, writers*perAppend)...)
	handles, errs := make([][]wal.Handle, writers), make([]error, writers)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() { handles[w], errs[w] = log.Append(t.Context(), records[w*perAppend:][:perAppend]) })
	}
	group.Wait()
	t.must(errors.Join(errs...))
	got, err := t.scan(log, nil)
	t.must(err)
	if len(got) != len(records) {
		t.Fatalf("got %d records, want %d", len(got), len(records))
	}
	for w := range writers {
		var want []entry
		for i, handle := range handles[w] {
			want = append(want, entry{handle, records[w*perAppend+i]})
		}
		at := slices.IndexFunc(got, want[0].equal)
		if at < 0 || at%perAppend != 0 || !slices.EqualFunc(got[at:at+perAppend], want, entry.equal) {
			t.Fatalf("the records of append %d are not side by side in %v", w, got)
		}
	}
}

func scanControl(t *trial) {
	log := t.open()
	t.append(log, 1, 2, 3)
	stop, visits := errors.New("stop"), 0
	err := log.Scan(t.Context(), nil, func(wal.Handle, wal.Record) error {
		visits++
		return stop
	})
	t.refused("a scan that visit stops", err, stop)
	t.must(log.Scan(t.Context(), nil, func(wal.Handle, wal.Record) error {
		if visits++; visits > 4 {
			return errors.New("the scan went on after an error, or past the end at which it began")
		}
		t.append(log, 9)
		return nil
	}))
	t.expect(log, nil, t.want)
}

func (t *trial) unchangedBy(what string, action func()) {
	t.Helper()
	before := t.site.Fingerprint()
	action()
	if t.site.Fingerprint() != before {
		t.Fatalf("%s changed what is stored", what)
	}
}

func readerAlone(t *trial) {
	t.unchangedBy("opening a missing log", func() {
		_, err := wal.OpenReader(t.Context(), t.site.URL, t.site.Options)
		t.refused("opening a missing log", err, fs.ErrNotExist)
	})
	log := t.open()
	t.fill(log)
	t.must(log.Close())
	t.unchangedBy("reading", func() {
		reader := t.openReader()
		t.expect(reader, nil, t.want)
		t.must(reader.Close())
	})
}

func readerBesideWriter(t *trial) {
	log := t.open()
	reader := t.openReader()
	for range 2 {
		t.fill(log)
		t.expect(reader, nil, t.want)
	}
	t.must(log.Trim(t.Context(), t.want[30].handle))
	t.expect(reader, nil, t.want[31:])
	t.append(t.reopen(log), 8)
	t.expect(reader, nil, t.want[31:])
}

func invalidHandles(t *trial) {
	other := &trial{T: t.T, site: t.newSite(t.T)}
	other.append(other.open(), 10)
	log := t.open()
	t.append(log, 10)
	own := t.want[0].handle
	for _, handle := range []wal.Handle{other.want[0].handle, wal.Handle("nonsense"), own[:len(own)-1]} {
		_, err := log.Read(t.Context(), handle)
		t.refused("read", err, wal.ErrInvalidHandle)
		_, err = t.scan(log, handle)
		t.refused("scan", err, wal.ErrInvalidHandle)
		t.refused("trim", log.Trim(t.Context(), handle), wal.ErrInvalidHandle)
	}
	t.expect(log, nil, t.want)
}

func trim(t *trial) {
	log := t.open()
	t.fill(log)
	for _, last := range []int{1, 14, 20, len(t.want) - 1} {
		through, earlier := t.want[last].handle, t.want[last-1].handle
		t.must(log.Trim(t.Context(), through))
		t.must(log.Trim(t.Context(), earlier))
		for range 2 {
			t.expect(log, nil, t.want[last+1:])
			t.expect(log, through, t.want[last+1:])
			_, err := t.scan(log, earlier)
			t.refused("a scan from before the trimmed point", err, wal.ErrTrimmed)
			_, err = log.Read(t.Context(), through)
			t.refused("a read of a trimmed record", err, wal.ErrTrimmed)
			log = t.reopen(log)
		}
	}
	gone := len(t.want)
	t.append(log, 5)
	t.expect(log, t.want[gone-1].handle, t.want[gone:])
}

func tornTail(t *trial) {
	log := t.open()
	t.fill(log)
	t.site = t.site.Tear(log, t.records(20, 50_000, 50_000))
	t.unchangedBy("reading a torn log", func() { t.expect(t.openReader(), nil, t.want) })
	log = t.open()
	t.expect(log, nil, t.want)
	t.append(log, 20)
	t.expect(t.reopen(log), nil, t.want)
}

func oneWriter(t *trial) {
	first := t.open()
	t.append(first, 1)
	second, err := wal.Open(t.Context(), t.site.URL, t.site.Options)
	owner := first
	if !errors.Is(err, wal.ErrLocked) {
		t.must(err)
		owner = second
		if older, ok := first.(wal.Fenceable); ok {
			t.refused("a check by the older writer", older.CheckFence(t.Context()), wal.ErrFenced)
			t.must(second.(wal.Fenceable).CheckFence(t.Context()))
		}
		_, err = first.Append(t.Context(), t.records(2))
		t.refused("an append by the older writer", err, wal.ErrFenced)
		t.refused("a trim by the older writer", first.Trim(t.Context(), t.want[0].handle), wal.ErrFenced)
	}
	t.append(owner, 3)
	t.expect(t.reopen(owner), nil, t.want)
}

func idle(t *trial) {
	log := t.open()
	t.fill(log)
	t.must(log.Trim(t.Context(), t.want[3].handle))
	t.unchangedBy("a writer with nothing to do", func() {
		t.append(log)
		t.must(log.Trim(t.Context(), t.want[3].handle))
		t.expect(log, nil, t.want[4:])
	})
}

func cancelledAndClosed(t *trial) {
	log := t.open()
	t.append(log, 1)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := log.Append(cancelled, t.records(2))
	t.refused("a cancelled append", err, context.Canceled)
	t.expect(log, nil, t.want)

	for _, reader := range []wal.Reader{t.openReader(), log} {
		t.must(reader.Close())
		_, err = reader.Read(t.Context(), t.want[0].handle)
		t.refused("a read after Close", err, wal.ErrClosed)
		_, err = t.scan(reader, nil)
		t.refused("a scan after Close", err, wal.ErrClosed)
	}
	_, err = log.Append(t.Context(), t.records(2))
	t.refused("an append after Close", err, wal.ErrClosed)
}
