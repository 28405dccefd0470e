package watch

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChangesCoverAllThatCameBefore(t *testing.T) {
	dir := t.TempDir()
	wanted := func(name string, _ bool) bool { return filepath.Ext(name) != ".tmp" }
	first, second := New(wanted, func() {}), New(wanted, func() {})
	defer first.Close()
	require.NoError(t, errors.Join(first.Add(dir, "in"), second.Add(dir, "other")))
	second.Close()

	open, err := os.Create(filepath.Join(dir, "open"))
	require.NoError(t, err)
	_, err = open.WriteString("x")
	require.NoError(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "closed"), nil, 0o666), os.WriteFile(filepath.Join(dir, "a.tmp"), nil, 0o666),
		os.Rename(filepath.Join(dir, "a.tmp"), filepath.Join(dir, "moved")), os.Mkdir(filepath.Join(dir, "sub"), 0o777)))
	want := map[string]Event{"in/open": Writing, "in/closed": Finished, "in/moved": Finished, "in/sub": Touched}
	if got, lost := first.Changes(); lost || !maps.Equal(got, want) {
		t.Errorf("got %v (lost: %v), want %v", got, lost, want)
	}
	if got, _ := second.Changes(); len(got) > 0 {
		t.Errorf("a closed watcher got %v", got)
	}

	require.NoError(t, errors.Join(open.Close(), os.RemoveAll(dir)))
	if _, lost := first.Changes(); !lost {
		t.Error("the folder's removal was not reported")
	}
}
