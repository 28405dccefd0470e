package storage

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func openTemporary(t *testing.T) *Local {
	store, err := OpenLocal(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestOnlyTheVersionAskedForIsRead(t *testing.T) {
	ctx, store := t.Context(), openTemporary(t)
	require.NoError(t, errors.Join(store.Put(ctx, "a/b", []byte("one")), store.Move(ctx, "a/b", "c/d/e")))
	version, err := store.Stat(ctx, "c/d/e")
	require.NoError(t, err)
	if data, err := ReadAll(ctx, store, version); err != nil || string(data) != "one" {
		t.Fatalf("got %q, %v", data, err)
	}
	require.NoError(t, store.Put(ctx, "c/d/e", []byte("three")))
	if _, err := store.Open(ctx, version); !errors.Is(err, ErrChanged) {
		t.Errorf("after a change: %v", err)
	}
	require.NoError(t, store.Remove(ctx, "c/d/e"))
	if _, err := store.Open(ctx, version); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after removal: %v", err)
	}
}

func TestWalkVisitsOnlyFiles(t *testing.T) {
	ctx, store := t.Context(), openTemporary(t)
	require.NoError(t, errors.Join(store.Put(ctx, "a/file", nil), store.Put(ctx, "unwanted/file", nil), syscall.Mkfifo(store.Path("a/pipe"), 0o666),
		os.Symlink("file", store.Path("a/link")), os.Symlink("..", store.Path("a/loop")), os.Symlink("absent", store.Path("a/dangling"))))
	var got []string
	require.NoError(t, store.Walk(ctx, ".", func(name string, _ bool) bool { return name != "unwanted" }, func(info Info) { got = append(got, info.Name) }))
	if slices.Sort(got); !slices.Equal(got, []string{"a/file", "a/link"}) {
		t.Errorf("got %v", got)
	}
}
