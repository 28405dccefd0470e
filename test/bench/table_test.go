package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// table is a Markdown table.
type table struct{ lines []string }

func newTable(headings ...string) *table {
	return &table{[]string{"| " + strings.Join(headings, " | ") + " |", "|---" + strings.Repeat("|--:", len(headings)-1) + "|"}}
}

func (t *table) add(format string, args ...any) {
	t.lines = append(t.lines, "| "+fmt.Sprintf(format, args...)+" |")
}

func (t *table) print(caption string, args ...any) {
	fmt.Printf("\n%s\n\n%s\n\n", strings.Join(t.lines, "\n"), fmt.Sprintf(caption, args...))
}

// figures is a table of numbers that ends with each column's geometric mean.
type figures struct {
	*table
	rows [][]float64
}

func newFigures(headings ...string) *figures { return &figures{table: newTable(headings...)} }

func (f *figures) add(name string, values ...float64) {
	f.rows = append(f.rows, values)
	for _, value := range values {
		decimals := 2
		if value >= 20 {
			decimals = 0
		}
		name += fmt.Sprintf(" | %.*f", decimals, value)
	}
	f.table.add("%s", name)
}

func (f *figures) print(caption string, args ...any) {
	if len(f.rows) > 1 {
		means := make([]float64, len(f.rows[0]))
		for i := range means {
			means[i] = 1
			for _, row := range f.rows {
				means[i] *= math.Pow(row[i], 1/float64(len(f.rows)))
			}
		}
		f.add("geometric mean", means...)
	}
	f.table.print(caption, args...)
}

// report replaces the time per operation, which would count set-up and the peer's runs.
func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}
