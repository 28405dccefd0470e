package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"
)

// Local is a folder on this machine. No name leads out of it, by ".." or by a link.
type Local struct{ root *os.Root }

// OpenLocal opens a folder.
func OpenLocal(folder string) (*Local, error) {
	root, err := os.OpenRoot(folder)
	return &Local{root}, err
}

// Path returns the operating system's path for a name.
func (l *Local) Path(name string) string { return filepath.Join(l.root.Name(), name) }

// Display implements Store.
func (l *Local) Display(name string) string { return name }

// Close implements Store.
func (l *Local) Close() error { return l.root.Close() }

func describe(name string, stat fs.FileInfo) Info {
	return Info{
		Name: name, Size: stat.Size(), Folder: stat.IsDir(),
		Modified: stat.ModTime(), Version: stat.ModTime().UTC().Format(time.RFC3339Nano),
	}
}

// Stat implements Store. Pipes, sockets and devices count as missing.
func (l *Local) Stat(_ context.Context, name string) (Info, error) {
	stat, err := l.root.Stat(name)
	if errors.Is(err, syscall.ENOTDIR) || err == nil && !stat.IsDir() && !stat.Mode().IsRegular() {
		err = &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return Info{}, err
	}
	return describe(name, stat), nil
}

// IsLink reports whether a name is a symbolic link.
func (l *Local) IsLink(name string) bool {
	stat, err := l.root.Lstat(name)
	return err == nil && stat.Mode()&fs.ModeSymlink != 0
}

// Walk implements Store. It follows links to files, but not those to folders, which may loop.
func (l *Local) Walk(ctx context.Context, folder string, wanted func(string, bool) bool, visit func(Info)) error {
	entries, err := fs.ReadDir(l.root.FS(), folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if !wanted(name, entry.IsDir()) {
			continue
		}
		var info Info
		if entry.IsDir() {
			err = l.Walk(ctx, name, wanted, visit)
		} else if info, err = l.Stat(ctx, name); err == nil && !info.Folder {
			visit(info)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return ctx.Err()
}

// Open implements Store.
func (l *Local) Open(_ context.Context, version Info) (File, error) {
	file, err := l.open(version.Name)
	if err != nil {
		return nil, err
	}
	opened := &localFile{file, version}
	if err := opened.Verify(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return opened, nil
}

// open does not wait, even if a pipe has taken the file's place.
func (l *Local) open(name string) (*os.File, error) {
	return l.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Writers says whether any program has a file open for writing.
type Writers int

// The answers.
const (
	MaybeWriters Writers = iota
	NoWriters
	SomeWriters
)

// Probe describes a file, and says whether it was being written at that moment.
func (l *Local) Probe(name string) (Info, Writers, error) {
	file, err := l.open(name)
	if err != nil {
		return Info{}, MaybeWriters, err
	}
	defer func() { _ = file.Close() }()
	writers := MaybeWriters
	if !l.Shared(name) {
		var release func()
		writers, release = excludeWriters(file)
		defer release()
	}
	stat, err := file.Stat()
	if err != nil {
		return Info{}, writers, err
	}
	return describe(name, stat), writers, nil
}

type localFile struct {
	*os.File
	version Info
}

func (f *localFile) Stream(offset int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(f, offset, f.version.Size-offset)), nil
}

func (f *localFile) Verify() error {
	stat, err := f.Stat()
	if err == nil && !describe("", stat).Same(f.version) {
		return ErrChanged
	}
	return err
}
