package ddl

import (
	"cmp"
	"strings"

	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// Bootstrap makes the first superuser, with the given name, unless there is
// one. A password that is not empty becomes that role's.
func Bootstrap(c *catalog.Catalog, user, password string) (*catalog.Catalog, error) {
	old := c.RoleByID(catalog.FirstSuperuser)
	role := *cmp.Or(old, &catalog.Role{ID: catalog.FirstSuperuser, Name: user, Superuser: true, Login: true})
	if password != "" {
		// With the old salt, an unchanged password leaves the catalog unchanged.
		verifier, err := makeVerifier(password, saltOf(role.Verifier))
		if err != nil {
			return nil, err
		}
		role.Verifier = verifier
	}
	if old != nil && role == *old {
		return c, nil
	}
	return c.Put(&role), nil
}

func (e *edit) createRole(s *ast.CreateRole) error {
	if err := e.mustBeSuperuser("create roles"); err != nil {
		return err
	}
	if err := e.roleNameIsFree(s.Name); err != nil {
		return e.skipIf(s.IfNotExists && sqlerr.Is(err, sqlerr.DuplicateObject), err)
	}
	return e.setRoleOptions(catalog.Role{ID: e.newID(), Name: s.Name}, s.Options)
}

func (e *edit) roleNameIsFree(name string) error {
	if name == "" || name == "public" || name == "none" || strings.HasPrefix(name, reservedPrefix) {
		return sqlerr.New(sqlerr.ReservedName, `role name "%s" is reserved`, name)
	}
	if e.Catalog.Role(name) != nil {
		return sqlerr.New(sqlerr.DuplicateObject, `role "%s" already exists`, name)
	}
	return nil
}

// alterRole lets anyone change their own password, and a superuser anything.
func (e *edit) alterRole(s *ast.AlterRole) error {
	role, err := e.findRole(s.Name)
	if err != nil {
		return err
	}
	if role.Name != e.User || s.Options.Login != nil || s.Options.Superuser != nil {
		if err := e.mustBeSuperuser("alter roles"); err != nil {
			return err
		}
	}
	return e.setRoleOptions(*role, s.Options)
}

func (e *edit) setRoleOptions(role catalog.Role, options ast.RoleOptions) (err error) {
	hadPassword := role.Verifier != ""
	role.Login = *cmp.Or(options.Login, &role.Login)
	role.Superuser = *cmp.Or(options.Superuser, &role.Superuser)
	if options.Password != nil {
		if role.Verifier, err = makeVerifier(*options.Password, nil); err != nil {
			return err
		}
	}
	if role.ID == catalog.FirstSuperuser {
		switch {
		case !role.Login || !role.Superuser:
			return sqlerr.New(sqlerr.InsufficientPrivilege, "the first superuser must keep LOGIN and SUPERUSER")
		case hadPassword && role.Verifier == "":
			return sqlerr.New(sqlerr.InsufficientPrivilege, "the first superuser must keep a password").
				WithDetail("Without one, the server would trust every connection.")
		}
	}
	e.put(&role)
	return nil
}

func (e *edit) mayDropRole(role *catalog.Role) error {
	if role.Name == e.User {
		return sqlerr.New(sqlerr.ObjectInUse, "current user cannot be dropped")
	}
	if role.ID == catalog.FirstSuperuser {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because it is required by the database system", role)
	}
	var ties []string
	for _, object := range e.Catalog.Dependents(role.ID) {
		if _, access := copyAccess(object); access.Owner == role.ID {
			ties = append(ties, "owner of "+object.String())
		} else {
			ties = append(ties, "privileges for "+object.String())
		}
	}
	if ties != nil {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "%s cannot be dropped because some objects depend on it", role).
			WithDetail("%s", strings.Join(ties, "\n"))
	}
	return nil
}
