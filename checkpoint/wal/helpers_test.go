package wal_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
)

const (
	dir          = "/data/log"
	firstSegment = dir + "/0000000000000000.segment"
	manifest     = dir + "/manifest"
)

func options(disk vfs.FS) wal.Options { return wal.Options{FS: disk, SegmentSize: 2000} }

func open(t *testing.T, disk vfs.FS) wal.Log {
	return lo.Must(wal.Open(t.Context(), dir, options(disk)))
}

func records(sizes ...int) []wal.Record {
	list := make([]wal.Record, len(sizes))
	for i, size := range sizes {
		list[i].Data = bytes.Repeat([]byte{'a' + byte(size%26)}, size)
	}
	return list
}

func count(t *testing.T, reader wal.Reader) (n int, err error) {
	err = reader.Scan(t.Context(), nil, func(wal.Handle, wal.Record) error {
		n++
		return nil
	})
	return n, err
}

func expectCount(t *testing.T, reader wal.Reader, want int) {
	t.Helper()
	if got, err := count(t, reader); got != want || err != nil {
		t.Fatalf("got %d records and error %v, want %d records", got, err, want)
	}
}

// faults returns the errors with which a reader and then a writer refuse a log.
func faults(t *testing.T, disk vfs.FS) []error {
	drain := func(reader wal.Reader, err error) error {
		if err == nil {
			_, err = count(t, reader)
			err = errors.Join(err, reader.Close())
		}
		return err
	}
	return []error{
		drain(wal.OpenReader(t.Context(), dir, options(disk))),
		drain(wal.Open(t.Context(), dir, options(disk))),
	}
}

func segments(disk vfs.FS) (paths []string) {
	for _, entry := range lo.Must(disk.List(dir)) {
		if strings.HasSuffix(entry.Name, ".segment") {
			paths = append(paths, filepath.Join(dir, entry.Name))
		}
	}
	return paths
}

func rewrite(disk vfs.FS, path string, edit func([]byte) []byte) {
	lo.Must0(durable.Replace(disk, path, path+".edit", edit(lo.Must(durable.ReadFile(disk, path)))))
}
