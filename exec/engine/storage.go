package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/freshet-sql/freshet/checkpoint"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
	"github.com/freshet-sql/freshet/checkpoint/wal"
	"github.com/freshet-sql/freshet/exec/internal/inspect"
	"github.com/freshet-sql/freshet/exec/internal/runner"
	"github.com/freshet-sql/freshet/exec/internal/scratch"
	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/exec/internal/syscat"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// readAttempts is how often a reader starts again because a running server has moved on under it.
const readAttempts = 5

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

// read gives use what a server has stored, without changing it. If use fails,
// or is not satisfied, after a running server has moved on, it starts again.
func (c Config) read(ctx context.Context, use func(*runner.Env) (satisfied bool, err error)) error {
	c, err := c.withDefaults()
	if err != nil {
		return err
	}
	storage := c.storeConfig()
	if storage.Objects, err = checkpoint.OpenStore(ctx, c.Checkpoint, checkpoint.Options{FS: c.FS, ReadOnly: true}); err != nil {
		return err
	}
	defer func() { _ = storage.Objects.Close() }()
	for attempt := 1; ; attempt++ {
		before := store.CheckpointName(ctx, storage.Objects)
		satisfied, err := c.readOnce(ctx, storage, use)
		if err == nil && satisfied || attempt == readAttempts || err != nil && store.CheckpointName(ctx, storage.Objects) == before {
			return err
		}
	}
}

func (c Config) readOnce(ctx context.Context, storage store.Config, use func(*runner.Env) (bool, error)) (bool, error) {
	log, err := wal.OpenReader(ctx, c.WAL, wal.Options{FS: c.FS})
	if err != nil {
		return false, err
	}
	defer func() { _ = log.Close() }()
	s, err := store.Read(ctx, storage, log)
	if err != nil {
		return false, err
	}
	return use(c.runnerEnv(s))
}

// Inspection explains what a server has stored.
type Inspection = inspect.Report

// Finding is damage, or a disagreement, and what to do about it.
type Finding = inspect.Finding

// Inspect explains what a server has stored. The server may be running.
func Inspect(ctx context.Context, config Config) (report *Inspection, err error) {
	err = config.read(ctx, func(env *runner.Env) (bool, error) {
		report, err = inspect.Describe(ctx, env.Store)
		return true, err
	})
	return report, err
}

// Verify reads all that a server has stored, and asks each outside sink which
// batch it holds. The server may be running.
func Verify(ctx context.Context, config Config) (findings []Finding, err error) {
	var last uint64
	err = config.read(ctx, func(env *runner.Env) (bool, error) {
		// What is found while a server moves on may be only that; it counts once the log stands still.
		still := last == env.Store.Recovered().Last
		findings, last = inspect.Verify(ctx, env), env.Store.Recovered().Last
		return len(findings) == 0 || still, nil
	})
	if sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.UndefinedFile) || errors.As(err, new(*wal.DamageError)) {
		return []Finding{{Subject: "the server", Problem: err.Error(), Remedy: inspect.RestoreBackup}}, nil
	}
	return findings, err
}

// CopyOptions change how CopyData works.
type CopyOptions struct {
	// Salvage copies up to a damaged record of the log, and gives up those after it.
	Salvage bool
	// Progress, if set, is told how many bytes have been copied, and of how many.
	Progress func(copied, total int64)
}

// CopyData copies a server's data, as of one moment, to empty storage on which
// another server can start. It serves as backup, restore and move. The first
// server may be running.
func CopyData(ctx context.Context, from, to Config, options CopyOptions) (err error) {
	if to, err = to.withDefaults(); err != nil {
		return err
	}
	if err := to.mustBeEmpty(ctx); err != nil {
		return err
	}
	return from.read(ctx, func(env *runner.Env) (bool, error) {
		if damage := env.Store.Recovered().LogDamage; damage != nil && !options.Salvage {
			return false, sqlerr.New(sqlerr.DataCorrupted, "%v", damage).WithHint("--salvage copies what comes before the damage.")
		}
		target, err := to.openStorage(ctx)
		if err != nil {
			return false, err
		}
		return true, errors.Join(env.Store.CopyTo(ctx, target, options.Progress), closeStorage(target))
	})
}

// mustBeEmpty only reads, because opening a shared log to write would fence its server.
func (c Config) mustBeEmpty(ctx context.Context) error {
	log, err := wal.OpenReader(ctx, c.WAL, wal.Options{FS: c.FS})
	if err == nil {
		defer func() { _ = log.Close() }()
		err = log.Scan(ctx, nil, func(wal.Handle, wal.Record) error {
			return sqlerr.New(sqlerr.ObjectInUse, "the destination already holds a server's log").WithHint("Name an empty one.")
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
