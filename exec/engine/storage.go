package engine

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/freshet-sql/freshet/checkpoint"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
	"github.com/freshet-sql/freshet/exec/internal/scratch"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/exec/internal/syscat"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func (c Config) storeConfig() store.Config {
	return store.Config{Empty: catalog.New(syscat.Relations()), Now: c.Now, Logger: c.Logger}
}

func (c Config) openStorage(ctx context.Context) (storage store.Config, err error) {
	storage = c.storeConfig()
	// The log is opened first because it holds the lock.
	if storage.Log, err = wal.Open(ctx, c.WAL, wal.Options{FS: c.FS}); errors.Is(err, wal.ErrLocked) {
		return storage, sqlerr.New(sqlerr.ObjectInUse, "the data folder is in use by another server").
			WithDetail("%v.", err).WithHint("Stop that server, or give this one another --data folder.")
	} else if err != nil {
		return storage, store.Classify(err)
	}
	if storage.Objects, err = checkpoint.OpenStore(ctx, c.Checkpoint, checkpoint.Options{FS: c.FS}); err != nil {
		return storage, errors.Join(err, storage.Log.Close())
	}
	storage.Memory, storage.Scratch = c.Memory, scratch.NewSpace(cmp.Or[vfs.FS](c.FS, vfs.OS{}), cmp.Or(c.DataDir, os.TempDir()))
	return storage, nil
}

func closeStorage(storage store.Config) error {
	return errors.Join(storage.Scratch.Close(), storage.Objects.Close(), storage.Log.Close())
}
