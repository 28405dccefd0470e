package server

import (
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

func TestAParameterCanNameARelation(t *testing.T) {
	client := harness.Start(t).Connect()
	client.Exec("CREATE TABLE orders (id int)")
	if got := client.Row("SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum = 1", "orders"); got != "id" {
		t.Errorf("got column %q", got)
	}
	client.ExpectError("42P01", "SELECT $1::regclass::oid", "absent")
}
