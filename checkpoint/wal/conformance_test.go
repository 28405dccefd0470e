package wal_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
	"github.com/freshet-sql/freshet/checkpoint/wal/waltest"
)

func fingerprint(disk vfs.FS, dir string) func() string {
	return func() string {
		entries, err := disk.List(dir)
		text := fmt.Sprint(entries, err)
		for _, entry := range entries {
			text += fmt.Sprintf(" %x", sha256.Sum256(lo.Must(durable.ReadFile(disk, filepath.Join(dir, entry.Name)))))
		}
		return text
	}
}

func memorySite(t *testing.T, disk *vfs.Memory) waltest.Site {
	tear := func(log wal.Log, records []wal.Record) waltest.Site {
		var crashed *vfs.Memory
		disk.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpSync { // the last one is the append's own
				crashed = disk.Crash(3)
			}
			return nil
		})
		lo.Must(log.Append(t.Context(), records))
		return memorySite(t, crashed)
	}
	return waltest.Site{URL: dir, Options: options(disk), Fingerprint: fingerprint(disk, dir), Tear: tear}
}

func diskSite(t *testing.T) waltest.Site {
	path := filepath.Join(t.TempDir(), "log")
	tear := func(log wal.Log, records []wal.Record) waltest.Site {
		lo.Must(log.Append(t.Context(), records))
		copied := diskSite(t)
		target := copied.URL[len("file://"):]
		lo.Must0(os.CopyFS(target, os.DirFS(path)))
		lo.Must0(os.Truncate(filepath.Join(target, filepath.Base(firstSegment)), 80_000))
		return copied
	}
	return waltest.Site{URL: "file://" + path, Fingerprint: fingerprint(vfs.OS{}, path), Tear: tear}
}

func TestConformanceInMemory(t *testing.T) {
	waltest.Run(t, func(t *testing.T) waltest.Site { return memorySite(t, vfs.NewMemory()) })
}

func TestConformanceOnDisk(t *testing.T) { waltest.Run(t, diskSite) }

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{100, 4 << 10, 1 << 20, 256 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			log := lo.Must(wal.Open(b.Context(), b.TempDir(), wal.Options{}))
			batch := records(size)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				lo.Must(log.Append(b.Context(), batch))
			}
			lo.Must0(log.Close())
		})
	}
}
