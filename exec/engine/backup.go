package engine

import (
	"context"
	"errors"
	"io/fs"

	"github.com/freshet-sql/freshet/checkpoint/wal"
	"github.com/freshet-sql/freshet/exec/internal/runner"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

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
