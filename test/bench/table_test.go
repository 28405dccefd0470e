package bench

import (
	"fmt"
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

// report replaces the time per operation, which would count set-up and the peer's runs.
func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}
