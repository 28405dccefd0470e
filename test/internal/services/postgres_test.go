package services_test

import (
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

func TestPostgresKeepsItsDataAcrossARestart(t *testing.T) {
	postgres := services.StartPostgres(t, "work_mem=5MB")
	url := postgres.NewDatabase(t)
	harness.Connect(t, url).Exec("CREATE TABLE t AS SELECT 1 AS n, '' AS s")
	postgres.Stop()
	postgres.Start()
	client := harness.Connect(t, url)
	client.Expect("SELECT *, NULL, current_setting('work_mem') FROM t", "1 | '' | NULL | 5MB")
	client.ExpectError("22012", "SELECT n / $1 FROM t", 0)
}
