package server

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

var fencedBlock = regexp.MustCompile("(?s)```([a-z]*)\n(.*?)```")

// example is a block of SQL and, if a block of text comes next, what psql prints for it.
type example struct{ sql, output string }

func examplesOf(t *testing.T, page string) (examples []example) {
	t.Helper()
	previous := ""
	for _, block := range fencedBlock.FindAllStringSubmatch(string(harness.Must(os.ReadFile(filepath.Join(harness.Root(t), page)))(t)), -1) {
		if block[1] == "sql" {
			examples = append(examples, example{sql: block[2]})
		} else if block[1] == "text" && previous == "sql" {
			examples[len(examples)-1].output = block[2]
		}
		previous = block[1]
	}
	if len(examples) == 0 {
		t.Fatalf("%s has no SQL", page)
	}
	return examples
}

func (e example) run(t *testing.T, server *harness.Server) {
	t.Helper()
	psql := harness.Command(services.PostgresTool(t, "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", server.URL())
	psql.Stdin = strings.NewReader(e.sql)
	got, err := psql.CombinedOutput()
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if (err != nil) != strings.HasPrefix(e.output, "ERROR") || !strings.Contains(words(string(got)), words(e.output)) {
		t.Errorf("for\n%spsql printed\n%s(%v), but the page shows\n%s", e.sql, got, err, e.output)
	}
}

func runReadmeExample(t *testing.T, server *harness.Server) {
	t.Helper()
	first := examplesOf(t, "README.md")[0]
	if first.output == "" {
		t.Fatal("README.md does not show its example's output")
	}
	first.run(t, server)
}

func TestReadmeExample(t *testing.T) {
	t.Parallel()
	runReadmeExample(t, harness.Start(t))
}

func TestGuides(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"docs/tutorial.md", "docs/spark.md", "docs/operations.md"} {
		t.Run(page, func(t *testing.T) {
			server := harness.Start(t)
			for _, e := range examplesOf(t, page) {
				e.run(t, server)
			}
		})
	}
}
