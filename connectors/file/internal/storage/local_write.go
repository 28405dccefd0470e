package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
)

// Create implements Store.
func (l *Local) Create(_ context.Context, name string) (Writer, error) {
	if err := l.makeFolder(path.Dir(name)); err != nil {
		return nil, err
	}
	file, err := l.root.Create(name)
	if err != nil {
		return nil, err
	}
	return &localWriter{file, l, path.Dir(name)}, nil
}

// makeFolder makes a folder and those above it, durably.
func (l *Local) makeFolder(name string) error {
	if _, err := l.root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := l.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := l.root.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return l.syncFolder(path.Dir(name))
}

func (l *Local) syncFolder(name string) error {
	folder, err := l.root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Move implements Store.
func (l *Local) Move(_ context.Context, from, to string) error {
	if err := l.makeFolder(path.Dir(to)); err != nil {
		return err
	}
	if err := l.root.Rename(from, to); err != nil {
		return err
	}
	return l.syncFolder(path.Dir(to))
}

// Put implements Store.
func (l *Local) Put(ctx context.Context, name string, data []byte) error {
	file, err := l.Create(ctx, name+".tmp")
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		file.Abort()
		return err
	}
	if err := file.Finish(); err != nil {
		return err
	}
	return l.Move(ctx, name+".tmp", name)
}

// Remove implements Store.
func (l *Local) Remove(_ context.Context, name string) error {
	if err := l.root.Remove(name); err != nil {
		return err
	}
	return l.syncFolder(path.Dir(name))
}

type localWriter struct {
	*os.File
	store  *Local
	folder string
}

func (w *localWriter) Finish() error {
	return errors.Join(w.Sync(), w.Close(), w.store.syncFolder(w.folder))
}

func (w *localWriter) Abort() { _ = w.Close() }
