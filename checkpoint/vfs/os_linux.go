package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync leaves out timestamps, so that overwriting allocated blocks costs no
// commit of the file system's journal. Other systems use os.File.Sync.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}
