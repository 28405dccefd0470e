package rowset

import (
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/exec/internal/scratch"
)

// tearingDisk writes only half of every thousandth write, and fails it.
type tearingDisk struct{ vfs.OS }

type tearingFile struct {
	vfs.File
	writes int
}

func (d tearingDisk) OpenWritable(path string) (vfs.File, error) {
	file, err := d.OS.OpenWritable(path)
	return &tearingFile{File: file}, err
}

func (f *tearingFile) WriteAt(data []byte, offset int64) (int, error) {
	if f.writes++; f.writes%1000 != 0 {
		return f.File.WriteAt(data, offset)
	}
	n, _ := f.File.WriteAt(data[:len(data)/2], offset)
	return n, syscall.EIO
}

func TestIndexAgreesWithAMapAcrossBlocksAndOnAFailingDisk(t *testing.T) {
	var x index
	space := scratch.NewSpace(tearingDisk{}, t.TempDir())
	defer func() { _ = space.Close() }()
	random, model := rand.New(rand.NewPCG(1, 2)), map[uint32]slot{}
	for at := slot(1); at < 3<<blockBits; at++ {
		// The multiplier spreads a million values, so that some come again.
		hash := random.Uint32N(1<<20) * 2654435761
		if got, older := x.get(hash), x.set(hash, at); got != model[hash] || older != got {
			t.Fatalf("hash %d had slot %d, and was replaced as %d; want %d", hash, got, older, model[hash])
		}
		// Blocks are also on disk each time that the index doubles.
		if model[hash] = at; at%5000 == 0 || x.used == 1<<x.bits*3/4 {
			x.unloadBlock(space)
		}
	}
	for hash, want := range model {
		if got := x.get(hash); got != want {
			t.Fatalf("hash %d has slot %d, want %d", hash, got, want)
		}
	}
	if x.used != len(model) || len(x.blocks) != 4 {
		t.Errorf("%d hashes count as %d, in %d blocks", len(model), x.used, len(x.blocks))
	}
	for x.unloadBlock(space) {
	}
	if x.release(); x.size() != 0 || space.Used() != 0 {
		t.Errorf("%d bytes are left in memory and %d on disk", x.size(), space.Used())
	}
}
