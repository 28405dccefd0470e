package wal_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/internal/integrity"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
)

func expectDamage(t *testing.T, disk vfs.FS, place string, from, to int) {
	t.Helper()
	for _, err := range faults(t, disk) {
		var damage *wal.DamageError
		if !errors.As(err, &damage) || damage.Place != place || damage.Offset < int64(from) || damage.Offset > int64(to) {
			t.Fatalf("got %v, want damage to %s between offsets %d and %d", err, place, from, to)
		}
	}
}

func TestEveryFlippedByteIsDamage(t *testing.T) {
	const header, record = 28, 48 + 10
	disk := vfs.NewMemory()
	log := open(t, disk)
	for _, batch := range [][]wal.Record{records(10), records(10, 10), records(10)} {
		lo.Must(log.Append(t.Context(), batch))
	}
	crashed := disk.Crash(0)
	lo.Must0(log.Close())
	for _, c := range []struct {
		name, path string
		disk       *vfs.Memory
		length     int
	}{
		{"all but the last append after a crash", firstSegment, crashed, header + 3*record},
		{"every append after a close", firstSegment, disk, header + 4*record},
		{"the manifest", manifest, disk, 52},
	} {
		t.Run(c.name, func(t *testing.T) {
			for offset := range c.length {
				damaged := c.disk.Crash(0)
				rewrite(damaged, c.path, func(b []byte) []byte {
					b[offset] ^= 1 << (offset % 8)
					return b
				})
				from, to := 0, header
				if c.path == firstSegment && offset >= header {
					from = offset - (offset-header)%record
					to = from
				}
				expectDamage(t, damaged, c.path, from, to)
			}
		})
	}
}

// The next append's header is found wherever it falls in the search's buffers.
func TestDamagedHeaderOfLargeRecord(t *testing.T) {
	for size := 256<<10 - 100; size < 256<<10-40; size += 13 {
		disk := vfs.NewMemory()
		log := lo.Must(wal.Open(t.Context(), dir, wal.Options{FS: disk}))
		lo.Must(log.Append(t.Context(), records(size)))
		lo.Must(log.Append(t.Context(), records(1)))
		disk = disk.Crash(0)
		rewrite(disk, firstSegment, func(b []byte) []byte {
			clear(b[28:512])
			return b
		})
		expectDamage(t, disk, firstSegment, 28, 28)
	}
}

func threeSegments(t *testing.T) (disk *vfs.Memory, firstManifest []byte) {
	disk = vfs.NewMemory()
	log := open(t, disk)
	firstManifest = lo.Must(durable.ReadFile(disk, manifest))
	for range 3 {
		lo.Must(log.Append(t.Context(), records(2500)))
	}
	lo.Must0(log.Close())
	return disk, firstManifest
}

func TestMissingShortAndForeignFiles(t *testing.T) {
	whole, firstManifest := threeSegments(t)
	foreign, _ := threeSegments(t)
	if len(segments(whole)) != 3 {
		t.Fatalf("got segments %v, want three", segments(whole))
	}
	for _, path := range append(segments(whole), manifest) {
		disk := whole.Crash(0)
		lo.Must0(disk.Remove(path))
		expectDamage(t, disk, path, 0, 0)
	}
	for _, path := range segments(whole) {
		disk := whole.Crash(0)
		rewrite(disk, path, func(b []byte) []byte { return b[:100] })
		expectDamage(t, disk, path, 100, 100)
		rewrite(disk, path, func([]byte) []byte { return lo.Must(durable.ReadFile(foreign, path)) })
		expectDamage(t, disk, path, 20, 20)
	}
	rewrite(whole, manifest, func([]byte) []byte { return firstManifest })
	expectDamage(t, whole, manifest, 0, 0)
}

func TestNewerFormatIsRefused(t *testing.T) {
	whole, _ := threeSegments(t)
	for _, path := range []string{manifest, firstSegment} {
		disk := whole.Crash(0)
		rewrite(disk, path, func(b []byte) []byte {
			copy(b, integrity.Format{Magic: string(b[:8]), Version: 2}.Header("", nil))
			return b
		})
		for _, err := range faults(t, disk) {
			if !errors.Is(err, wal.ErrNewerFormat) || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: got %v", path, err)
			}
		}
	}
}
