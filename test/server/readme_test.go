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

// example matches a block of SQL, and the next block, which is what psql prints for it.
var example = regexp.MustCompile("(?s)```sql\n(.*?)```.*?```[a-z]*\n(.*?)```")

func TestReadmeExample(t *testing.T) {
	t.Parallel()
	readme := harness.Must(os.ReadFile(filepath.Join(harness.Root(t), "README.md")))(t)
	blocks := example.FindStringSubmatch(string(readme))
	if blocks == nil {
		t.Fatal("README.md has no SQL example followed by its output")
	}
	server := harness.Start(t)
	psql := harness.Command(services.PostgresTool(t, "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", server.URL())
	psql.Stdin = strings.NewReader(blocks[1])
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if got := harness.Output(t, psql); words(blocks[2]) == "" || !strings.Contains(words(got), words(blocks[2])) {
		t.Errorf("psql printed\n%s\nbut README.md shows\n%s", got, blocks[2])
	}
}
