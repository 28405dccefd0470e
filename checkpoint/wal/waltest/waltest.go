// Package waltest checks that a back end keeps the promises of package wal.
package waltest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/checkpoint/wal"
)

// Site is a place for one log, with the means to inspect and disturb it.
// Both functions are required.
type Site struct {
	URL     string
	Options wal.Options
	// Fingerprint returns text that changes whenever anything stored changes.
	Fingerprint func() string
	// Tear appends records to log as a writer would that dies partway, and returns
	// the site as the next writer finds it. That may be a copy of this one.
	Tear func(log wal.Log, records []wal.Record) Site
}

// Run tests a registered back end. newSite returns a site that holds no log yet.
func Run(t *testing.T, newSite func(t *testing.T) Site) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.run(&trial{T: t, site: newSite(t), newSite: newSite})
		})
	}
}

// entry is a record that a log has acknowledged.
type entry struct {
	handle wal.Handle
	wal.Record
}

// trial is one case's log, and what that log should hold.
type trial struct {
	*testing.T
	site    Site
	newSite func(*testing.T) Site
	want    []entry
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) refused(what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got error %v, want %v", what, err, want)
	}
}

func (t *trial) open() wal.Log {
	t.Helper()
	log, err := wal.Open(t.Context(), t.site.URL, t.site.Options)
	t.must(err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func (t *trial) reopen(log wal.Log) wal.Log {
	t.Helper()
	t.must(log.Close())
	return t.open()
}

func (t *trial) openReader() wal.Reader {
	t.Helper()
	reader, err := wal.OpenReader(t.Context(), t.site.URL, t.site.Options)
	t.must(err)
	t.Cleanup(func() { _ = reader.Close() })
	return reader
}

// records returns records of the given sizes that differ from all before them.
func (t *trial) records(sizes ...int) []wal.Record {
	records := make([]wal.Record, len(sizes))
	for i, size := range sizes {
		serial := int64(len(t.want) + i)
		records[i] = wal.Record{Time: time.UnixMicro(1_700_000_000_000_000 - serial), Data: make([]byte, size)}
		_, _ = rand.NewChaCha8([32]byte{byte(serial), byte(serial >> 8)}).Read(records[i].Data)
	}
	return records
}

func (t *trial) append(log wal.Log, sizes ...int) {
	t.Helper()
	records := t.records(sizes...)
	handles, err := log.Append(t.Context(), records)
	t.must(err)
	if len(handles) != len(records) {
		t.Fatalf("got %d handles for %d records", len(handles), len(records))
	}
	for i, record := range records {
		t.want = append(t.want, entry{handles[i], record})
	}
}

// fill appends 24 records in appends of several shapes.
func (t *trial) fill(log wal.Log) {
	t.Helper()
	for i := range 6 {
		t.append(log, 10+i)
		t.append(log, 700*i, 1, 90)
	}
}

func (t *trial) scan(reader wal.Reader, after wal.Handle) (got []entry, err error) {
	err = reader.Scan(t.Context(), after, func(handle wal.Handle, record wal.Record) error {
		got = append(got, entry{handle, record})
		return nil
	})
	return got, err
}

func (e entry) equal(other entry) bool {
	return bytes.Equal(e.handle, other.handle) && e.Time.Equal(other.Time) && bytes.Equal(e.Data, other.Data)
}

func (e entry) String() string {
	return fmt.Sprintf("%x at %v with %d bytes", e.handle, e.Time, len(e.Data))
}

// expect checks that exactly want follows after, by scanning and by handle.
func (t *trial) expect(reader wal.Reader, after wal.Handle, want []entry) {
	t.Helper()
	got, err := t.scan(reader, after)
	t.must(err)
	if !slices.EqualFunc(got, want, entry.equal) {
		t.Fatalf("scan after %x:\n got %v\nwant %v", after, got, want)
	}
	for _, e := range slices.Backward(want) {
		record, err := reader.Read(t.Context(), e.handle)
		t.must(err)
		if got := (entry{e.handle, record}); !got.equal(e) {
			t.Fatalf("read %v, want %v", got, e)
		}
	}
}
