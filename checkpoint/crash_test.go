package checkpoint_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-sql/freshet/checkpoint"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
)

// history runs a workload on a log and a store, and tracks the states in which a
// crash may leave them: the one acknowledged, and any whose fate is unknown.
type history struct {
	ctx     context.Context
	disk    *vfs.Memory
	log     wal.Log
	store   *checkpoint.Store
	handles []wal.Handle
	logs    [][]string // each a list of records
	objects []string   // each the data of one object, or "" for none
}

const objectName = "query/state"

func logOptions(disk vfs.FS) wal.Options { return wal.Options{FS: disk, SegmentSize: 2000} }

func openBoth(ctx context.Context, disk vfs.FS) (wal.Log, *checkpoint.Store, error) {
	log, err := wal.Open(ctx, "/a/log", logOptions(disk))
	if err != nil {
		return nil, nil, err
	}
	store, err := checkpoint.OpenStore(ctx, "/b/store", checkpoint.Options{FS: disk})
	if err != nil {
		_ = log.Close()
	}
	return log, store, err
}

func scanAll(ctx context.Context, log wal.Log) (data []string, handles []wal.Handle, err error) {
	err = log.Scan(ctx, nil, func(handle wal.Handle, record wal.Record) error {
		data, handles = append(data, string(record.Data)), append(handles, handle)
		return nil
	})
	return data, handles, err
}

// observe checks that log and store are in a possible state, and returns it.
func (h *history) observe(log wal.Log, store *checkpoint.Store) (data []string, handles []wal.Handle, object string, err error) {
	if data, handles, err = scanAll(h.ctx, log); err != nil {
		return nil, nil, "", err
	}
	if !slices.ContainsFunc(h.logs, func(want []string) bool { return slices.Equal(data, want) }) {
		return nil, nil, "", fmt.Errorf("the log holds %.4q, want one of %.4q", data, h.logs)
	}
	content, err := store.Get(h.ctx, objectName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, "", err
	}
	if !slices.Contains(h.objects, string(content)) {
		return nil, nil, "", fmt.Errorf("the store holds %.4q, want one of %.4q", content, h.objects)
	}
	return data, handles, string(content), nil
}

// restart opens log and store as a new process would, with no loss of power.
// Whatever it finds must from then on survive a crash.
func (h *history) restart() (err error) {
	if h.log != nil {
		_ = h.log.Close()
	}
	if h.log, h.store, err = openBoth(h.ctx, h.disk); err != nil { // the one fault is spent
		if h.log, h.store, err = openBoth(h.ctx, h.disk); err != nil {
			return err
		}
	}
	data, handles, object, err := h.observe(h.log, h.store)
	h.logs, h.handles, h.objects = [][]string{data}, handles, []string{object}
	return err
}

func (h *history) append(sizes ...int) error {
	var records []wal.Record
	next := slices.Clone(h.logs[0])
	for _, size := range sizes {
		data := strings.Repeat(fmt.Sprint(size, " "), size)[:size]
		records, next = append(records, wal.Record{Data: []byte(data)}), append(next, data)
	}
	h.logs = append(h.logs, next)
	handles, err := h.log.Append(h.ctx, records)
	switch {
	case errors.Is(err, wal.ErrBroken):
		return h.restart()
	case err != nil:
		h.logs = h.logs[:1]
	default:
		h.logs, h.handles = h.logs[1:], append(h.handles, handles...)
	}
	return nil
}

func (h *history) trim(keep int) error {
	drop := len(h.handles) - keep
	if drop <= 0 {
		return nil
	}
	h.logs = append(h.logs, h.logs[0][drop:])
	if err := h.log.Trim(h.ctx, h.handles[drop-1]); err != nil {
		return h.restart()
	}
	h.logs, h.handles = h.logs[1:], h.handles[drop:]
	return nil
}

// put replaces the object, or with size 0 deletes it.
func (h *history) put(size int) (err error) {
	data := bytes.Repeat([]byte{byte(size)}, size)
	h.objects = append(h.objects, string(data))
	if size == 0 {
		err = h.store.Delete(h.ctx, objectName)
	} else {
		err = h.store.Put(h.ctx, objectName, data)
	}
	if err != nil {
		return h.restart()
	}
	h.objects = h.objects[1:]
	return nil
}

func (h *history) steps() []func() error {
	return []func() error{
		h.restart,
		func() error { return h.append(10) },
		func() error { return h.append(700, 20, 1500) },
		func() error { return h.put(1200) },
		func() error { return h.append(30, 600) },
		func() error { return h.put(900) },
		func() error { return h.trim(1) },
		h.restart,
		func() error { return h.append(3000) },
		func() error { return h.put(0) },
		func() error { return h.trim(0) },
		func() error { return h.append(50) },
	}
}

// survive checks what a power cut at this moment leaves, and that it can be used.
func (h *history) survive(seed uint64) error {
	log, store, err := openBoth(h.ctx, noReserve{h.disk.Crash(seed)})
	if err == nil {
		_, _, _, err = h.observe(log, store)
	}
	if err == nil {
		_, err = log.(wal.Reserver).AppendReserved(h.ctx, []wal.Record{{}})
	}
	if err != nil {
		return fmt.Errorf("crash with seed %d: %w", seed, err)
	}
	return nil
}

// noReserve spares each recovery from writing a megabyte of zeros.
type noReserve struct{ *vfs.Memory }

func (n noReserve) OpenWritable(path string) (vfs.File, error) {
	f, err := n.Memory.OpenWritable(path)
	if filepath.Base(path) == "reserve" {
		f = alwaysWhole{f}
	}
	return f, err
}

type alwaysWhole struct{ vfs.File }

func (alwaysWhole) Size() (int64, error) { return 1 << 30, nil }

// simulate runs the workload, asking fault about each operation by its number.
// From operation number watchFrom on, it tries crashes before each of the next
// few, and after every step. The reserve stays empty, to keep the copies small.
func simulate(ctx context.Context, watchFrom int, seeds uint64, fault func(int, vfs.Op) error) (ops []vfs.Op, err error) {
	const watched = 5
	h := &history{ctx: ctx, disk: vfs.NewMemory(), logs: [][]string{nil}, objects: []string{""}}
	crash := func() {
		for i := uint64(0); i < seeds && err == nil && len(ops) >= watchFrom; i++ {
			err = h.survive(i * uint64(len(ops)+1))
		}
	}
	h.disk.Intercept(func(op vfs.Op) error {
		if filepath.Base(op.Path) == "reserve" && op.Kind == vfs.OpWrite {
			return vfs.ErrOmit
		}
		if len(ops) < watchFrom+watched {
			crash()
		}
		ops = append(ops, op)
		return fault(len(ops)-1, op)
	})
	for _, step := range h.steps() {
		if stepErr := step(); stepErr != nil {
			return ops, stepErr
		}
		if crash(); err != nil {
			break
		}
	}
	return ops, err
}

func failAt(target int, err error) func(int, vfs.Op) error {
	return func(n int, _ vfs.Op) error {
		if n == target {
			return err
		}
		return nil
	}
}

func TestEveryFaultAndCrash(t *testing.T) {
	ops, err := simulate(t.Context(), 0, 4, failAt(-1, nil))
	if err != nil {
		t.Fatal(err)
	}
	for n, op := range ops {
		for cause, seeds := range map[error]uint64{nil: 3, syscall.EIO: 2, syscall.ENOSPC: 2} {
			if _, err := simulate(t.Context(), n, seeds, failAt(n, cause)); err != nil {
				t.Fatalf("operation %d %v failing with %v: %v", n, op, cause, err)
			}
		}
	}
}

// TestRemovedSyncIsCaught shows that the simulation is strict enough to matter.
func TestRemovedSyncIsCaught(t *testing.T) {
	for _, removed := range []vfs.Op{
		{Kind: vfs.OpSync, Path: ".segment"},
		{Kind: vfs.OpSync, Path: "manifest.new"},
		{Kind: vfs.OpSync, Path: ".partial"},
		{Kind: vfs.OpSyncDir, Path: "/a"},
		{Kind: vfs.OpSyncDir, Path: "/a/log"},
		{Kind: vfs.OpSyncDir, Path: "/b"},
		{Kind: vfs.OpSyncDir, Path: "/b/store"},
	} {
		_, err := simulate(t.Context(), 0, 3, func(_ int, op vfs.Op) error {
			if op.Kind == removed.Kind && strings.HasSuffix(op.Path, removed.Path) {
				return vfs.ErrOmit
			}
			return nil
		})
		if err == nil {
			t.Errorf("nothing was lost without %v", removed)
		}
	}
}
