package vfs_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/samber/lo"

	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

func second[T any](_ T, err error) error { return err }

func content(disk vfs.FS, path string) string {
	f, err := disk.Open(path)
	if err != nil {
		return "missing"
	}
	defer func() { lo.Must0(f.Close()) }()
	return string(lo.Must(io.ReadAll(io.NewSectionReader(f, 0, lo.Must(f.Size())))))
}

func TestMemoryBehavesLikeOS(t *testing.T) {
	for root, disk := range map[string]vfs.FS{t.TempDir(): vfs.OS{}, "/": vfs.NewMemory()} {
		at := func(name string) string { return filepath.Join(root, "d", name) }
		lo.Must0(disk.Mkdir(at("")))
		lo.Must0(disk.Mkdir(at("sub")))
		f := lo.Must(disk.OpenWritable(at("a")))
		lo.Must(f.WriteAt([]byte("hello"), 2))
		lo.Must0(errors.Join(f.Truncate(6), f.Sync(), f.Close(), disk.Rename(at("a"), at("b")), disk.SyncDir(at(""))))
		lock := lo.Must(disk.Lock(at("lock")))
		for i, c := range []struct{ got, want error }{
			{disk.Mkdir(at("sub")), fs.ErrExist},
			{disk.Mkdir(at("x/y")), fs.ErrNotExist},
			{disk.Remove(at("a")), fs.ErrNotExist},
			{disk.Rename(at("a"), at("c")), fs.ErrNotExist},
			{second(disk.Open(at("a"))), fs.ErrNotExist},
			{second(disk.OpenWritable(at("x/y"))), fs.ErrNotExist},
			{second(disk.List(at("x"))), fs.ErrNotExist},
			{second(disk.Lock(at("lock"))), vfs.ErrLocked},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("%T, case %d: got %v, want %v", disk, i, c.got, c.want)
			}
		}
		lo.Must0(lock.Close())
		lo.Must0(lo.Must(disk.Lock(at("lock"))).Close())
		entries := lo.Must(disk.List(at("")))
		if got := content(disk, at("b")); got != "\x00\x00hell" || !slices.Equal(entries, []vfs.Entry{{"b", 6}, {"lock", 0}}) {
			t.Errorf("%T: got %q among %v", disk, got, entries)
		}
	}
}

func TestCrashKeepsWhatIsSynced(t *testing.T) {
	disk := vfs.NewMemory()
	f := lo.Must(disk.OpenWritable("f"))
	write := func(text string) error { return second(f.WriteAt([]byte(text), 0)) }
	failedSync := func() error {
		disk.Intercept(func(vfs.Op) error { return syscall.EIO })
		defer disk.Intercept(nil)
		return f.Sync()
	}
	for i, step := range []struct {
		do   func()
		want string
	}{
		{func() { lo.Must0(errors.Join(write("one"), f.Sync())) }, "missing"},
		{func() { lo.Must0(disk.SyncDir(".")) }, "one"},
		{func() { lo.Must0(write("two")) }, "one"},
		{func() { _ = failedSync(); lo.Must0(f.Sync()) }, "one"},
		{func() { lo.Must0(errors.Join(write("six"), f.Sync(), disk.Remove("f"))) }, "six"},
		{func() { lo.Must0(disk.SyncDir(".")) }, "missing"},
	} {
		step.do()
		if got := content(disk.Crash(0), "f"); got != step.want {
			t.Fatalf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestSeedsTearEveryWay(t *testing.T) {
	disk := vfs.NewMemory()
	f := lo.Must(disk.OpenWritable("f"))
	lo.Must(f.WriteAt(bytes.Repeat([]byte("o"), 1024), 0))
	lo.Must0(errors.Join(f.Sync(), disk.SyncDir(".")))
	lo.Must(f.WriteAt(bytes.Repeat([]byte("n"), 1024), 0))
	outcomes := map[string]bool{}
	for seed := range uint64(100) {
		got := content(disk.Crash(seed), "f")
		if got != content(disk.Crash(seed), "f") {
			t.Fatalf("seed %d does not repeat", seed)
		}
		outcomes[got] = true
	}
	if len(outcomes) != 4 {
		t.Fatalf("two sectors gave %d outcomes, want 4", len(outcomes))
	}
}

func TestCapacity(t *testing.T) {
	disk := vfs.NewMemory()
	disk.SetCapacity(4)
	f := lo.Must(disk.OpenWritable("f"))
	if n, err := f.WriteAt([]byte("abcdef"), 0); n != 4 || !vfs.IsFull(err) {
		t.Fatalf("wrote %d bytes with error %v", n, err)
	}
	lo.Must(f.WriteAt([]byte("XY"), 1))
	if got := content(disk, "f"); got != "aXYd" {
		t.Fatalf("got %q", got)
	}
}
