package durable

import (
	"errors"
	"syscall"
	"testing"

	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

func TestReplaceSaysWhenTheOutcomeIsUnknown(t *testing.T) {
	for _, c := range []struct {
		failing   vfs.OpKind
		cause     error
		uncertain bool
	}{
		{vfs.OpCreate, syscall.ENOSPC, false},
		{vfs.OpWrite, syscall.EIO, false},
		{vfs.OpSync, syscall.ENOSPC, true},
		{vfs.OpRename, syscall.ENOSPC, false},
		{vfs.OpRename, syscall.EIO, true},
		{vfs.OpSyncDir, syscall.EIO, true},
	} {
		disk := vfs.NewMemory()
		disk.Intercept(func(op vfs.Op) error {
			if op.Kind == c.failing {
				return c.cause
			}
			return nil
		})
		if err := Replace(disk, "f", "temp", []byte("new")); !errors.Is(err, c.cause) || IsUncertain(err) != c.uncertain {
			t.Errorf("%+v: got %v, uncertain %t", c, err, IsUncertain(err))
		}
	}
}
