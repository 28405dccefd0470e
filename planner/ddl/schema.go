package ddl

import (
	"strings"

	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// reservedPrefix begins the names of PostgreSQL's own schemas and roles, which tools hide.
const reservedPrefix = "pg_"

func (e *edit) createSchema(s *ast.CreateSchema) error {
	if e.Catalog.Schema(s.Name) != nil {
		return e.skipIf(s.IfNotExists, sqlerr.New(sqlerr.DuplicateSchema, `schema "%s" already exists`, s.Name))
	}
	if err := e.mustBeSuperuser("create schemas"); err != nil {
		return err
	}
	if strings.HasPrefix(s.Name, reservedPrefix) {
		return sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, s.Name).
			WithDetail(`The prefix "%s" is reserved for system schemas.`, reservedPrefix)
	}
	schema := &catalog.Schema{ID: e.newID(), Name: s.Name, Access: e.ownership()}
	if s.Owner != "" {
		return e.setOwner(schema, s.Owner)
	}
	e.put(schema)
	return nil
}
