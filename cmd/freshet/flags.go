package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// readEnvironment gives each flag that was not set the value of its FRESHET_ variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		// FRESHET_VERSION is too likely to mean something else, as in an image's build.
		if value, ok := os.LookupEnv(name); ok && !flag.Changed && flag.Name != "version" {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, setErr))
			}
		}
	})
	return err
}

// flagChoices lists, for the shell to complete, the values of the flags that have only a few.
var flagChoices = map[string][]string{"log-level": {"debug", "info", "warn", "error"}, "log-format": {"text", "json"}}

func completeFlags(cmd *cobra.Command) {
	for name, choices := range flagChoices {
		// It fails only for a command that has no such flag.
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	for _, child := range cmd.Commands() {
		completeFlags(child)
	}
}

// byteSize is a flag's value such as 512MiB or 4GB.
type byteSize int64

const unsetSize byteSize = -1

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == unsetSize {
		return ""
	}
	return humanize.IBytes(uint64(*b))
}

func (b *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	// A few bytes can only be a number that has lost its unit.
	if err != nil || size > math.MaxInt64 || size > 0 && size < humanize.KByte*10 {
		return errors.New("want a size such as 512MiB or 4GB")
	}
	*b = byteSize(size)
	return nil
}

type logFlags struct {
	level  slog.Level
	format string
}

func (l *logFlags) register(flags *pflag.FlagSet, level slog.Level) {
	flags.TextVar(&l.level, "log-level", level, "least `level` to log: debug, info, warn or error")
	flags.StringVar(&l.format, "log-format", "text", "`format` of the log on standard error: text or json")
}

// install makes the logger, and sets it as the default.
func (l *logFlags) install() (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: l.level}
	switch l.format {
	case "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, options)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, options)))
	default:
		return nil, fmt.Errorf("--log-format is %q; want text or json", l.format)
	}
	return slog.Default(), nil
}
