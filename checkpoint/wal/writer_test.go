package wal_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"

	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
)

func TestSmallAppendIsOneWriteAndOneSyncInPlace(t *testing.T) {
	disk := vfs.NewMemory()
	log := open(t, disk)
	lo.Must(log.Append(t.Context(), records(1)))
	var ops []vfs.Op
	disk.Intercept(func(op vfs.Op) error {
		ops = append(ops, op)
		return nil
	})
	used := disk.Used()
	lo.Must(log.Append(t.Context(), records(10, 20, 30)))
	want := []vfs.Op{{Kind: vfs.OpWrite, Path: firstSegment}, {Kind: vfs.OpSync, Path: firstSegment}}
	if !slices.Equal(ops, want) || disk.Used() != used {
		t.Fatalf("got %v, and the files grew by %d bytes", ops, disk.Used()-used)
	}
}

func TestFailedSyncBreaksTheLog(t *testing.T) {
	disk := vfs.NewMemory()
	log := open(t, disk)
	handles := lo.Must(log.Append(t.Context(), records(1)))
	disk.Intercept(func(op vfs.Op) error {
		if op.Kind == vfs.OpSync {
			disk.Intercept(nil)
			return syscall.ENOSPC
		}
		return nil
	})
	_, first := log.Append(t.Context(), records(2))
	_, second := log.Append(t.Context(), records(3))
	_, reserved := log.(wal.Reserver).AppendReserved(t.Context(), records(4))
	for _, err := range []error{first, second, reserved, log.Trim(t.Context(), handles[0])} {
		if !errors.Is(err, wal.ErrBroken) || vfs.IsFull(err) {
			t.Fatalf("got %v, want only ErrBroken", err)
		}
	}
	expectCount(t, log, 1)
}

func TestFullDisk(t *testing.T) {
	for spare := int64(0); spare < 6000; spare += 397 {
		disk := vfs.NewMemory()
		log := open(t, disk)
		lo.Must(log.Append(t.Context(), records(100_000)))
		disk.SetCapacity(disk.Used() + spare)
		kept := 1
		appendUntilFull := func() {
			for ; ; kept++ {
				if _, err := log.Append(t.Context(), records(300)); vfs.IsFull(err) {
					return
				} else if err != nil {
					t.Fatal(err)
				}
			}
		}
		appendUntilFull()
		expectCount(t, log, kept)
		expectCount(t, open(t, disk.Crash(uint64(spare))), kept)

		var last wal.Handle
		for range 3 {
			last = lo.Must(log.(wal.Reserver).AppendReserved(t.Context(), records(5000)))[0]
			kept++
			if _, err := log.Append(t.Context(), records(1)); !vfs.IsFull(err) {
				t.Fatalf("an ordinary append on the reserve's space: got %v", err)
			}
		}
		lo.Must0(log.Close())
		log = open(t, disk)
		expectCount(t, log, kept)

		lo.Must0(log.Trim(t.Context(), last))
		lo.Must(log.Append(t.Context(), records(90_000)))
		expectCount(t, log, 1)
	}
}

func TestTrimFreesSpace(t *testing.T) {
	disk := vfs.NewMemory()
	log := open(t, disk)
	empty := disk.Used()
	var handles []wal.Handle
	for range 20 {
		handles = lo.Must(log.Append(t.Context(), records(900)))
	}
	lo.Must0(log.Trim(t.Context(), handles[0]))
	if disk.Used() != empty {
		t.Fatalf("a log trimmed to its end takes %d bytes, and a new one %d", disk.Used(), empty)
	}
}

func TestScanOvertakenByTrim(t *testing.T) {
	disk, _ := threeSegments(t)
	log := open(t, disk)
	last := lo.Must(log.Append(t.Context(), records(1)))[0]
	err := log.Scan(t.Context(), nil, func(wal.Handle, wal.Record) error { return log.Trim(t.Context(), last) })
	if !errors.Is(err, wal.ErrTrimmed) {
		t.Fatalf("got %v, want ErrTrimmed", err)
	}
}

func TestBusyWriterIsNotDamage(t *testing.T) {
	settings := wal.Options{SegmentSize: 100_000}
	path := t.TempDir()
	log := lo.Must(wal.Open(t.Context(), path, settings))
	reader := lo.Must(wal.OpenReader(t.Context(), path, settings))
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		for i := range 150 {
			handles := lo.Must(log.Append(t.Context(), records(i*i*i%40_000, 5)))
			if i%20 == 0 {
				lo.Must0(log.Trim(t.Context(), handles[1]))
			}
		}
		lo.Must0(log.Close())
	}()
	for {
		if n, err := count(t, reader); !errors.Is(err, wal.ErrTrimmed) && (err != nil || n%2 != 0) {
			t.Fatalf("got %d records and error %v, want whole appends", n, err)
		}
		select {
		case <-done:
			return
		default:
		}
	}
}

func TestOpenErrors(t *testing.T) {
	disk := vfs.NewMemory()
	open(t, disk)
	for url, want := range map[string]string{
		dir:                     "in use by another writer: is another server running on " + dir,
		"":                      "the log needs a folder or a URL",
		"tape://user:secret@a/": `unknown URL scheme "tape" for the log`,
	} {
		_, err := wal.Open(t.Context(), url, options(disk))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", url, err, want)
		}
	}
}
