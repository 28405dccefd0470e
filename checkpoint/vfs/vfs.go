// Package vfs is the part of a file system that the log and the checkpoint
// store use. [OS] is the real one; [Memory] lets a test fail any operation,
// fill the disk and cut the power.
//
// Nothing is durable until it is synced: a file's bytes and length by
// [File.Sync], and its name by [FS.SyncDir] on the folder that holds it.
// Errors match fs.ErrNotExist, fs.ErrExist and syscall.ENOSPC as those of
// package os do.
package vfs

import (
	"errors"
	"io"
	"syscall"
)

// FS is a file system, safe for concurrent use.
type FS interface {
	// Open opens an existing file for reading.
	Open(path string) (File, error)
	// OpenWritable opens a file for reading and writing. It creates a missing
	// file and keeps the contents of an existing one.
	OpenWritable(path string) (File, error)
	// Rename atomically renames a file within its folder, replacing any other.
	Rename(from, to string) error
	// Remove deletes a file. Those who have it open can still read it.
	Remove(path string) error
	// Mkdir creates one folder.
	Mkdir(path string) error
	// List returns the files directly inside a folder, sorted by name.
	List(dir string) ([]Entry, error)
	// SyncDir makes the folder's names durable.
	SyncDir(dir string) error
	// Lock creates the file if need be and locks it until Close or the end of
	// the process. It fails with ErrLocked instead of waiting.
	Lock(path string) (io.Closer, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the length of the file.
	Size() (int64, error)
	// Truncate sets the length of the file.
	Truncate(size int64) error
	// Sync makes the file's bytes and length durable. After a failure the
	// unsynced bytes may stay readable and yet never reach the disk.
	Sync() error
}

// Entry is a file in a folder.
type Entry struct {
	Name string
	Size int64
}

// ErrLocked reports that someone else holds a lock.
var ErrLocked = errors.New("file is locked")

// IsFull reports whether err means that the disk or the user's quota is full.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
