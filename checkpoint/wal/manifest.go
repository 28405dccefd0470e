package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/internal/integrity"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

const (
	manifestName  = "manifest"
	tempName      = "manifest.new"
	segmentSuffix = ".segment"
	reserveName   = "reserve"
	lockName      = "lock"
)

var manifestFormat = integrity.Format{Magic: "FRESHMAN", Version: 1}

// manifest says which files make up a log. Readers share its bases, so a change
// makes a new slice.
type manifest struct {
	id      uint64
	trimmed int64
	settled int64
	bases   []int64
}

func (m manifest) lastBase() int64 { return m.bases[len(m.bases)-1] }

// segmentOf returns the index of the segment that holds position.
func (m manifest) segmentOf(position int64) int {
	after, _ := slices.BinarySearch(m.bases, position+1)
	return max(0, after-1)
}

// folder is the place of a local log.
type folder struct {
	disk vfs.FS
	dir  string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func segmentName(base int64) string { return fmt.Sprintf("%016x%s", base, segmentSuffix) }

func parseSegmentName(name string) (int64, bool) {
	base, err := strconv.ParseInt(strings.TrimSuffix(name, segmentSuffix), 16, 64)
	return base, err == nil && name == segmentName(base)
}

func (f folder) writeManifest(m manifest) error {
	body := binary.LittleEndian.AppendUint64(nil, m.id)
	for _, position := range append([]int64{m.trimmed, m.settled}, m.bases...) {
		body = binary.LittleEndian.AppendUint64(body, uint64(position))
	}
	return durable.Replace(f.disk, f.path(manifestName), f.path(tempName), manifestFormat.Header(manifestName, body), body)
}

func (f folder) readManifest() (manifest, error) {
	path := f.path(manifestName)
	envelope, err := durable.ReadFile(f.disk, path)
	if err != nil {
		return manifest{}, err
	}
	body, err := manifestFormat.Unwrap(path, manifestName, envelope)
	if err != nil {
		return manifest{}, err
	}
	words := make([]int64, len(body)/8)
	for i := range words {
		words[i] = int64(binary.LittleEndian.Uint64(body[8*i:]))
	}
	if len(words) < 4 {
		return manifest{}, &DamageError{Place: path, Offset: int64(len(envelope)), Reason: "it lists no segment"}
	}
	return manifest{id: uint64(words[0]), trimmed: words[1], settled: words[2], bases: words[3:]}, nil
}

// survey reads the manifest, and names the files that an interrupted change left
// behind. Its error matches fs.ErrNotExist only if no record was ever appended.
func (f folder) survey() (m manifest, leftovers []string, err error) {
	// Listing first makes the manifest at least as new as the list, even beside a writer.
	entries, err := f.disk.List(f.dir)
	if err != nil {
		return m, nil, err
	}
	m, err = f.readManifest()
	absent := errors.Is(err, fs.ErrNotExist)
	if err != nil && !absent {
		return m, nil, err
	}
	for _, entry := range entries {
		base, isSegment := parseSegmentName(entry.Name)
		_, listed := slices.BinarySearch(m.bases, base)
		unknown := isSegment && !listed && (base > 0 || entry.Size > segmentHeaderSize)
		switch {
		case unknown && absent:
			return m, nil, &DamageError{Place: f.path(manifestName), Reason: "the file is missing, though " + entry.Name + " exists"}
		case unknown && base > m.lastBase() && entry.Size > segmentHeaderSize:
			return m, nil, &DamageError{Place: f.path(manifestName), Reason: "it is older than " + entry.Name}
		case isSegment && !listed, entry.Name == tempName:
			leftovers = append(leftovers, entry.Name)
		}
	}
	return m, leftovers, err
}
