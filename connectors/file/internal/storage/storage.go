// Package storage gives a local folder and an S3 bucket one small interface.
// Names are relative to the folder or bucket, with forward slashes; "." is its top.
package storage

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrChanged says that a file is no longer the version that was asked for.
var ErrChanged = errors.New("the file has changed")

// Info describes one version of a file, or a folder.
type Info struct {
	Name string `json:"file"`
	Size int64  `json:"size"`
	// Version differs whenever the contents may: a time of last change, or an ETag.
	Version  string    `json:"version"`
	Modified time.Time `json:"-"`
	Folder   bool      `json:"-"`
}

// Same reports whether both describe the same version of a file.
func (i Info) Same(other Info) bool { return i.Size == other.Size && i.Version == other.Version }

// Store is a tree of files. What is missing gives an error that is fs.ErrNotExist.
type Store interface {
	// Stat describes a regular file or a folder.
	Stat(ctx context.Context, name string) (Info, error)
	// Walk visits the files in and under a folder, in no order. It passes over
	// files and folders that are not wanted, and asks before it lists a folder.
	Walk(ctx context.Context, folder string, wanted func(name string, folder bool) bool, visit func(Info)) error
	// Open opens one version of a file. ctx governs all that is read from it.
	Open(ctx context.Context, version Info) (File, error)

	// Create starts a file, and the folders above it.
	Create(ctx context.Context, name string) (Writer, error)
	// Move durably gives a file another name, replacing what had it. The file
	// appears there whole; after a crash it may still have its old name too.
	Move(ctx context.Context, from, to string) error
	// Put durably replaces a small file, in one step.
	Put(ctx context.Context, name string, data []byte) error
	// Remove durably removes a file.
	Remove(ctx context.Context, name string) error

	// Display returns a name as a user would write it.
	Display(name string) string
	// Close frees the store. Files that are open stay so.
	Close() error
}

// File is one version of a file. Any number of goroutines may call ReadAt.
type File interface {
	io.ReaderAt
	// Stream reads the file from an offset to its end.
	Stream(offset int64) (io.ReadCloser, error)
	// Verify returns ErrChanged if what was read may not be of the version opened.
	Verify() error
	Close() error
}

// Writer is a file being written.
type Writer interface {
	io.Writer
	// Finish makes the file and its name durable.
	Finish() error
	// Abort gives the file up. Part of it may be left behind.
	Abort()
}

// ReadAll returns the contents of a small file.
func ReadAll(ctx context.Context, store Store, version Info) ([]byte, error) {
	file, err := store.Open(ctx, version)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, version.Size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, version.Size), data)
	return data, err
}
