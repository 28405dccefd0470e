package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/pg"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// target is a connection, and the table that a sink writes through it.
type target struct {
	config     connectors.SinkConfig
	names, key []string
	conn       *pgx.Conn
	table      *pg.Table
	// columns are the table's, and wire the types in which they are sent, in the sink's order.
	columns []pg.Column
	wire    []types.Type
}

// connect finds the table and checks it against the sink. It may be missing, if it is to be created.
func connect(ctx context.Context, config connectors.SinkConfig) (*target, error) {
	conn, err := pg.Connect(ctx, config.Config)
	if err != nil {
		return nil, err
	}
	t := &target{config: config, conn: conn}
	t.names, t.key = pg.Names(config.Config)
	if err := t.describe(ctx); err != nil {
		pg.Close(conn)
		return nil, err
	}
	return t, nil
}

func (t *target) describe(ctx context.Context) (err error) {
	if t.table, err = pg.Describe(ctx, t.conn, t.config.Options["table"]); err != nil {
		return err
	}
	if t.table.OID == 0 && t.config.Options[createOption] == "true" {
		return nil
	} else if t.table.OID == 0 {
		return t.table.Missing().WithHint("Create it, or give the sink %s = true.", createOption)
	}
	if err := t.matchColumns(); err != nil {
		return err
	}
	if t.config.Mode == connectors.Upsert && !slices.ContainsFunc(t.table.Keys, func(k pg.Key) bool { return k.Is(t.key) }) {
		key := pg.List(t.key, "%s", ", ")
		return sqlerr.New(sqlerr.InvalidColumnReference, "table %s in PostgreSQL has no unique key on (%s)", t.table, key).
			WithHint("Run there: CREATE UNIQUE INDEX ON %s (%s).", t.table, key)
	}
	return nil
}

func (t *target) matchColumns() error {
	t.columns, t.wire = nil, nil
	for _, ours := range t.config.Columns {
		theirs, err := t.table.Column(ours.Name)
		if err != nil {
			return err
		}
		wire, known := types.ByOID(theirs.BaseOID)
		if theirs.Enum {
			wire, known = types.Text, true
		}
		if !known || !pg.Widens(ours.Type, wire) {
			return t.table.Mismatch(theirs, ours.Type).WithHint("Declare the sink's column with the table's type.")
		}
		if theirs.Computed || theirs.Assigned {
			return sqlerr.New(sqlerr.GeneratedAlways, "column %q of table %s in PostgreSQL is generated", ours.Name, t.table).
				WithHint("Leave it out of the sink.")
		}
		t.columns, t.wire = append(t.columns, theirs), append(t.wire, wire)
	}
	for _, theirs := range t.table.Columns {
		if theirs.Required && !slices.Contains(t.names, theirs.Name) {
			return sqlerr.New(sqlerr.NotNullViolation, "column %q of table %s in PostgreSQL needs a value, and the sink has no such column", theirs.Name, t.table).
				WithHint("Add it to the sink, or give it a default.")
		}
	}
	return nil
}

var tablePrivileges = map[connectors.Mode][]string{
	connectors.Append:   {"INSERT"},
	connectors.Upsert:   {"SELECT", "INSERT", "UPDATE", "DELETE"},
	connectors.Complete: {"SELECT", "INSERT", "DELETE"},
}

// checkPrivileges finds, without trying, whether the user could open the sink and write.
func (t *target) checkPrivileges(ctx context.Context) error {
	needs := []struct {
		table      string
		privileges []string
	}{{t.table.String(), tablePrivileges[t.config.Mode]}, {t.markers(), tablePrivileges[connectors.Upsert]}}
	for _, need := range needs {
		var exists, allowed bool
		var user string
		err := t.conn.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL, current_user,
				coalesce(bool_and(has_table_privilege(to_regclass($1), p)), has_schema_privilege($2, 'CREATE'))
			FROM unnest($3::text[]) p`, need.table, t.table.Schema, need.privileges).Scan(&exists, &user, &allowed)
		switch {
		case err != nil:
			return err
		case !allowed && exists:
			return sqlerr.New(sqlerr.InsufficientPrivilege, "user %q may not write table %s in PostgreSQL", user, need.table).
				WithHint("Run there: GRANT %s ON %s TO %s.", strings.Join(need.privileges, ", "), need.table, pg.Quote(user))
		case !allowed:
			return sqlerr.New(sqlerr.InsufficientPrivilege, "user %q may not create table %s in PostgreSQL", user, need.table).
				WithHint("Run there: GRANT CREATE ON SCHEMA %s TO %s.", pg.Quote(t.table.Schema), pg.Quote(user))
		}
	}
	return nil
}

// createTable makes the table in the sink's image. A key that may be NULL cannot be a primary one.
func (t *target) createTable(ctx context.Context) error {
	var parts []string
	constraint := "PRIMARY KEY"
	for c, column := range t.config.Columns {
		part := pg.Quote(column.Name) + " " + column.Type.String()
		if column.NotNull {
			part += " NOT NULL"
		} else if slices.Contains(t.config.Key, c) {
			constraint = "UNIQUE"
		}
		parts = append(parts, part)
	}
	if len(t.key) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", constraint, pg.List(t.key, "%s", ", ")))
	}
	if _, err := t.conn.Exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", t.table, strings.Join(parts, ", "))); err != nil {
		return err
	}
	return t.describe(ctx)
}
