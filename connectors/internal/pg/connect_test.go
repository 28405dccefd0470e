package pg

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func TestBadURLsAreRefusedWithoutBeingShown(t *testing.T) {
	for _, text := range []string{"", "password=hunter2", "postgres://u:hunter2@/db", "mysql://u:hunter2@127.0.0.1/db",
		"postgres://u:hunter2@127.0.0.1:port/db", "postgres://u:hunter2@127.0.0.1/db?sslmode=perhaps"} {
		if _, err := parseURL(text); !sqlerr.Is(err, sqlerr.InvalidParameterValue) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if parsed, err := parseURL("postgresql://u@127.0.0.1:1,127.0.0.1:2/db?sslmode=disable"); err != nil || len(parsed.Fallbacks) != 1 {
		t.Errorf("a list of hosts gave %v", err)
	}
}

func TestOnlyOutagesMayPass(t *testing.T) {
	for _, c := range []struct {
		err       error
		code      sqlerr.Code
		transient bool
	}{
		{io.ErrUnexpectedEOF, "08006", true},
		{&pgconn.PgError{Code: "57P01"}, "08006", true},
		{&pgconn.PgError{Code: "40P01"}, "40P01", true},
		{fmt.Errorf("connect: %w", &pgconn.PgError{Code: "28P01"}), "28P01", false},
		{&pgconn.PgError{Code: "23514"}, "23514", false},
		{sqlerr.New(sqlerr.ObjectInUse, "ours"), "55006", false},
	} {
		err := c.err
		if Explain(&err); !sqlerr.Is(err, c.code) || connectors.IsTransient(err) != c.transient {
			t.Errorf("%v became %s, transient: %t", c.err, sqlerr.From(err).Code, connectors.IsTransient(err))
		}
	}
}
