package server

import (
	"net/http"
	"net/http/httptest"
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

func TestManual(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	// Each page has what its examples take for granted.
	for page, setup := range map[string]string{
		"tutorial.md": "", "spark.md": "", "operations.md": "", "sql.md": "", "time.md": "", "files.md": "",
		"webhook.md":     "CREATE STREAM clicks (url text)",
		"checkpoints.md": "CREATE STREAM s (n int); CREATE MATERIALIZED VIEW totals AS SELECT sum(n) FROM s; FLUSH",
	} {
		t.Run(page, func(t *testing.T) {
			server := harness.Start(t)
			server.WriteFile("incoming/orders.csv", []byte("id,shop,total,placed\n1,north,2.50,2026-01-01\n"))
			example{sql: setup}.run(t, server)
			for _, e := range examplesOf(t, "docs/"+page) {
				e.sql = strings.ReplaceAll(e.sql, "https://example.com", receiver.URL)
				e.run(t, server)
			}
			example{sql: "FLUSH"}.run(t, server)
		})
	}
}

func TestPostgresPage(t *testing.T) {
	t.Parallel()
	url, server := services.StartPostgres(t, "wal_level=logical").URL("postgres"), harness.Start(t)
	harness.Connect(t, url).Exec("CREATE TABLE orders (id bigint PRIMARY KEY, customer int, total numeric); INSERT INTO orders VALUES (1, 7, 2.5)")
	server.Connect().Exec("CREATE SECRET warehouse AS '" + url + "'; CREATE SECRET shop AS '" + url + "'; CREATE STREAM clicks (url text)")
	for _, e := range append(examplesOf(t, "docs/postgres.md"), example{"SELECT * FROM spent", "7 | 2.5"}) {
		e.run(t, server)
	}
}
