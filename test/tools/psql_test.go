package tools

import (
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

func psql(t *testing.T, server *harness.Server, args ...string) string {
	t.Helper()
	flags := []string{"--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--dbname", server.URL()}
	output := harness.Output(t, harness.Command(services.PostgresTool(t, "psql"), append(flags, args...)...))
	return regexp.MustCompile(`(?m) +$`).ReplaceAllString(output, "")
}

func TestPsqlDescribes(t *testing.T) {
	t.Parallel()
	expectFile(t, "describe.out", psql(t, startShop(t), "--echo-all", "--tuples-only", "--file", "testdata/describe.psql"))
}

// These print sizes, or titles and columns that vary with psql's version.
func TestPsqlShowsDetails(t *testing.T) {
	t.Parallel()
	server := startShop(t)
	for command, wanted := range map[string][]string{
		`\d+ customers`: {
			`"customers_pkey" PRIMARY KEY, btree (id)`, `"customers_email_key" UNIQUE CONSTRAINT, btree (email)`,
			`"by_joined" btree (joined DESC, name)`, `"customers_credit_check" CHECK (credit >= 0)`, "As they spell it",
		},
		`\d+ orders`:          {"Access method: stream", "Options: retention=1 day"},
		`\d+ big_orders`:      {"View definition:", "WHERE amount > 100"},
		`\d+ order_count`:     {`Materialized view "public.order_count"`, "count(*)"},
		`\d customers_pkey`:   {`primary key, btree, for table "public.customers"`},
		`\d crm.notes_id_seq`: {"Owned by: crm.notes.id"},
		`\dt+`:                {"sink", "stream", "Who buys"},
		`\du`:                 {"analyst", "Cannot login", "Superuser"},
		`\l+`:                 {"freshet", "UTF8", "pg_default"},
		`\dT pg_catalog.*`:    {"timestamp with time zone"},
		`\df pg_catalog.*`:    {"date_trunc"},
		`\dx`:                 {"(0 rows)"},
	} {
		output := psql(t, server, "--command", command)
		for _, want := range wanted {
			if !strings.Contains(output, want) {
				t.Errorf("%s does not show %q:\n%s", command, want, output)
			}
		}
	}
}
