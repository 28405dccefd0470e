package checkpoint_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/checkpoint"
	"github.com/freshet-sql/freshet/checkpoint/internal/integrity"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func openStore(t *testing.T, dir string, options checkpoint.Options) *checkpoint.Store {
	t.Helper()
	store, err := checkpoint.OpenStore(t.Context(), dir, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestNames(t *testing.T) {
	store := openStore(t, filepath.Join(t.TempDir(), "new", "store"), checkpoint.Options{})
	var want []checkpoint.Object
	for _, name := range []string{"a", "a b", "a%2Fb", "a+b", "a.partial", "a/b", "a/é.object", "b"} {
		require.NoError(t, store.Put(t.Context(), name, []byte("an older and longer value")))
		require.NoError(t, store.Put(t.Context(), name, []byte(name)))
		want = append(want, checkpoint.Object{Name: name, Size: int64(len(name))})
	}
	for prefix, want := range map[string][]checkpoint.Object{"": want, "a/": want[5:7], "c": nil} {
		if got, err := store.List(t.Context(), prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("List(%q) = %v, %v; want %v", prefix, got, err, want)
		}
	}
	for _, object := range want {
		if got, err := store.Get(t.Context(), object.Name); err != nil || string(got) != object.Name {
			t.Errorf("Get(%q) = %q, %v", object.Name, got, err)
		}
		require.NoError(t, store.Delete(t.Context(), object.Name))
		require.NoError(t, store.Delete(t.Context(), object.Name))
		_, err := store.Get(t.Context(), object.Name)
		expectError(t, err, fs.ErrNotExist)
	}
	for _, name := range []string{"", ".", "../a", "/a", "a/", "a//b"} {
		expectError(t, store.Put(t.Context(), name, nil), fs.ErrInvalid)
	}
}

func TestDamagedObject(t *testing.T) {
	dir := t.TempDir()
	store := openStore(t, dir, checkpoint.Options{})
	require.NoError(t, store.Put(t.Context(), "q/1", []byte("state")))
	path := filepath.Join(dir, "q+1.object")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	get := func(content []byte) error {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := store.Get(t.Context(), "q/1")
		return err
	}
	variants := [][]byte{integrity.Format{Magic: "FRESHOBJ", Version: 1}.Header("q/2", nil)}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 4
		variants = append(variants, flipped, whole[:i])
	}
	for _, content := range variants {
		var damage *checkpoint.DamageError
		if err := get(content); !errors.As(err, &damage) || damage.Place != path {
			t.Errorf("%q: got %v, want damage to %s", content, err, path)
		}
	}
	expectError(t, get(integrity.Format{Magic: "FRESHOBJ", Version: 2}.Header("q/1", nil)), checkpoint.ErrNewerFormat)
}

func TestOnlyAWriterRemovesLeftovers(t *testing.T) {
	dir := t.TempDir()
	leftover := filepath.Join(dir, "X.partial")
	require.NoError(t, os.WriteFile(leftover, []byte("half"), 0o600))

	_, err := checkpoint.OpenStore(t.Context(), filepath.Join(dir, "missing"), checkpoint.Options{ReadOnly: true})
	expectError(t, err, fs.ErrNotExist)
	reader := openStore(t, dir, checkpoint.Options{ReadOnly: true})
	expectError(t, reader.Put(t.Context(), "a", nil), checkpoint.ErrReadOnly)
	expectError(t, reader.Delete(t.Context(), "a"), checkpoint.ErrReadOnly)
	_, err = os.Stat(leftover)
	require.NoError(t, err)

	openStore(t, dir, checkpoint.Options{})
	_, err = os.Stat(leftover)
	expectError(t, err, fs.ErrNotExist)
}

func TestPutOnAFullDiskLeavesNothing(t *testing.T) {
	disk := vfs.NewMemory()
	disk.SetCapacity(100)
	store := openStore(t, "store", checkpoint.Options{FS: disk})
	if err := store.Put(t.Context(), "a", make([]byte, 200)); !vfs.IsFull(err) || disk.Used() != 0 {
		t.Fatalf("got %v, with %d bytes left behind", err, disk.Used())
	}
}
