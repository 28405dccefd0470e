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

	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func second[T any](_ T, err error) error { return err }

func content(disk vfs.FS, path string) string {
	f, err := disk.Open(path)
	if err != nil {
		return "missing"
	}
	defer func() { check(f.Close()) }()
	return string(must(io.ReadAll(io.NewSectionReader(f, 0, must(f.Size())))))
}

func TestMemoryBehavesLikeOS(t *testing.T) {
	for root, disk := range map[string]vfs.FS{t.TempDir(): vfs.OS{}, "/": vfs.NewMemory()} {
		at := func(name string) string { return filepath.Join(root, "d", name) }
		check(disk.Mkdir(at("")))
		check(disk.Mkdir(at("sub")))
		f := must(disk.OpenWritable(at("a")))
		must(f.WriteAt([]byte("hello"), 2))
		check(errors.Join(f.Truncate(6), f.Sync(), f.Close(), disk.Rename(at("a"), at("b")), disk.SyncDir(at(""))))
		lock := must(disk.Lock(at("lock")))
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
		check(lock.Close())
		check(must(disk.Lock(at("lock"))).Close())
		entries := must(disk.List(at("")))
		if got := content(disk, at("b")); got != "\x00\x00hell" || !slices.Equal(entries, []vfs.Entry{{"b", 6}, {"lock", 0}}) {
			t.Errorf("%T: got %q among %v", disk, got, entries)
		}
	}
}

func TestCrashKeepsWhatIsSynced(t *testing.T) {
	disk := vfs.NewMemory()
	f := must(disk.OpenWritable("f"))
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
		{func() { check(errors.Join(write("one"), f.Sync())) }, "missing"},
		{func() { check(disk.SyncDir(".")) }, "one"},
		{func() { check(write("two")) }, "one"},
		{func() { _ = failedSync(); check(f.Sync()) }, "one"},
		{func() { check(errors.Join(write("six"), f.Sync(), disk.Remove("f"))) }, "six"},
		{func() { check(disk.SyncDir(".")) }, "missing"},
	} {
		step.do()
		if got := content(disk.Crash(0), "f"); got != step.want {
			t.Fatalf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestSeedsTearEveryWay(t *testing.T) {
	disk := vfs.NewMemory()
	f := must(disk.OpenWritable("f"))
	must(f.WriteAt(bytes.Repeat([]byte("o"), 1024), 0))
	check(errors.Join(f.Sync(), disk.SyncDir(".")))
	must(f.WriteAt(bytes.Repeat([]byte("n"), 1024), 0))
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
	f := must(disk.OpenWritable("f"))
	if n, err := f.WriteAt([]byte("abcdef"), 0); n != 4 || !vfs.IsFull(err) {
		t.Fatalf("wrote %d bytes with error %v", n, err)
	}
	must(f.WriteAt([]byte("XY"), 1))
	if got := content(disk, "f"); got != "aXYd" {
		t.Fatalf("got %q", got)
	}
}
