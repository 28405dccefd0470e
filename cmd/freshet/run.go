package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	progressInterval = 2 * time.Second
	finishInterval   = 20 * time.Millisecond
)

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
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := readScript(args[0])
			if err != nil {
				return err
			}
			return f.withEngine(cmd.Context(), func(e *engine.Engine) error { return runToEnd(cmd.Context(), e, s, cmd.OutOrStdout()) })
		},
	}
	f.register(cmd.Flags(), slog.LevelWarn)
	f.registerStorage(cmd.Flags(), "", "`folder` to keep the data in (default: a temporary one)")
	return cmd
}

func runToEnd(ctx context.Context, e *engine.Engine, s script, out io.Writer) error {
	reporting, stopReporting := context.WithCancel(ctx)
	var reporter errgroup.Group
	reporter.Go(func() (err error) {
		defer sqlerr.Recover(&err)
		for pause(reporting, progressInterval) {
			printProgress(e)
		}
		return nil
	})
	err := s.run(ctx, e, out)
	if err == nil {
		err = awaitQueries(ctx, e)
	}
	stopReporting()
	err = errors.Join(err, reporter.Wait())
	printProgress(e)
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

func printProgress(e *engine.Engine) {
	for _, q := range e.Queries() {
		fmt.Fprintf(os.Stderr, "%s: %s, %s rows in, %s out, %s rejected\n",
			q.Name, q.Status, humanize.Comma(q.RowsIn), humanize.Comma(q.RowsOut), humanize.Comma(q.RowsRejected))
	}
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
