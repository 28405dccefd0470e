package main

import (
	"context"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var escapeLayout = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\v", `\v`, "\f", `\f`)

// printResult writes a result's rows, if it has any, as a table. Columns line
// up within each batch, so that a long or endless result is not held back.
func printResult(ctx context.Context, out io.Writer, result *engine.Result, settings *types.Settings) error {
	if result.Copy != nil {
		return sqlerr.Unsupported("COPY in a script").WithHint("Use INSERT, SELECT or a file connector, or send it with psql.")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	cells := make([]string, len(result.Columns))
	// A failed write shows at Flush.
	writeCells := func() { _, _ = io.WriteString(table, strings.Join(cells, "\t")+"\n") }
	for i, column := range result.Columns {
		cells[i] = column.Name
	}
	if len(cells) > 0 {
		writeCells()
	}
	for {
		rows, err := result.Next(ctx)
		if err != nil {
			return err
		}
		if rows == nil {
			break
		}
		for row := range rows.N {
			for i, column := range rows.Columns {
				cells[i] = escapeLayout.Replace(string(types.AppendText(nil, column.Type, column.Value(row), settings)))
			}
			writeCells()
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	if len(cells) > 0 {
		_, _ = io.WriteString(table, "\n")
	}
	return table.Flush()
}
