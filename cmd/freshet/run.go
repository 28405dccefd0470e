package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-sql/freshet/exec/engine"
)

const finishInterval = 20 * time.Millisecond

func runCommand() *cobra.Command {
	var f engineFlags
	cmd := &cobra.Command{
		Use:   "run FILE.sql",
		Short: "Run a script until its queries finish",
		Long: `Run executes a script with no server. Each SELECT waits for the queries before it
to catch up, and prints its rows. Progress goes to standard error.

It ends when no query can get more input. A query that watches a folder or a
topic goes on until an interrupt, unless its stream has bounded = true.`,
		Example: "  freshet run --file-root ./logs report.sql",
		Args:    oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := readScript(args[0])
			if err != nil {
				return err
			}
			config, err := f.resolve()
			if err != nil {
				return err
			}
			return f.withEngine(cmd.Context(), config, func(e *engine.Engine) error { return runToEnd(cmd.Context(), e, s, cmd.OutOrStdout()) })
		},
	}
	f.register(cmd.Flags(), slog.LevelWarn)
	f.registerStorage(cmd.Flags(), "", "`folder` to keep the data in (default: a temporary one)")
	return cmd
}

func runToEnd(ctx context.Context, e *engine.Engine, s script, out io.Writer) error {
	progress := newProgress(e.Queries)
	stopReporting := every(progressInterval, progress.print)
	err := s.run(ctx, e, out)
	if err == nil {
		err = awaitQueries(ctx, e)
	}
	stopReporting()
	progress.print()
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// awaitQueries returns when every query has taken all the input that it can get, or one has failed.
func awaitQueries(ctx context.Context, e *engine.Engine) error {
	for e.Following() && firstFailure(e) == nil && pause(ctx, finishInterval) {
	}
	session, err := connect(e)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := execute(ctx, session, "FLUSH"); err != nil {
		return err
	}
	return firstFailure(e)
}

func firstFailure(e *engine.Engine) error {
	for _, q := range e.Queries() {
		if q.Status == "failed" {
			return fmt.Errorf("query %q failed: %s", q.Name, q.Error)
		}
	}
	return nil
}
