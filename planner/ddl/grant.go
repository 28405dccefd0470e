package ddl

import (
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// grant runs GRANT or REVOKE.
func (e *edit) grant(s *ast.Grant) error {
	privileges, err := parsePrivileges(s)
	if err != nil {
		return err
	}
	objects, err := e.grantObjects(s, privileges)
	if err != nil {
		return err
	}
	before := e.Catalog
	for _, name := range s.Roles {
		grantee := catalog.Public
		if name != "public" {
			role, err := e.findRole(name)
			if err != nil {
				return err
			}
			grantee = role.ID
		}
		for _, id := range objects {
			e.changeAccess(e.Catalog.Object(id), func(a *catalog.Access) {
				if s.Revoke {
					*a = a.WithGrant(grantee, a.Granted(grantee)&^privileges)
				} else {
					*a = a.WithGrant(grantee, a.Granted(grantee)|privileges)
				}
			})
		}
	}
	for _, id := range objects {
		if r := e.Catalog.Relation(id); r != nil {
			e.warnOfRunningQueries(before, r)
		}
	}
	return nil
}

// warnOfRunningQueries names the queries that outlast their owner's right to a
// relation, which is checked only when they are created.
func (e *edit) warnOfRunningQueries(before *catalog.Catalog, r *catalog.Relation) {
	for _, object := range e.Catalog.Dependents(r.ID) {
		q, isQuery := object.(*catalog.Query)
		if !isQuery {
			continue
		}
		owner, needed := e.Catalog.RoleByID(q.Owner), catalog.Select
		if q.Sink == r.ID {
			needed = catalog.Insert
		}
		if before.Allowed(owner.Name, before.Relation(r.ID), needed) == nil && e.Catalog.Allowed(owner.Name, r, needed) != nil {
			warning := sqlerr.Warningf("%s of %s goes on using %s", e.whole(q), owner, r)
			warning.Hint = "Drop it to end that."
			e.notify(warning)
		}
	}
}

func parsePrivileges(s *ast.Grant) (catalog.Privilege, error) {
	valid, on := catalog.RelationPrivileges, "relation"
	if s.Schemas != nil {
		valid, on = catalog.SchemaPrivileges, "schema"
	}
	if len(s.Privileges) == 0 {
		return valid, nil
	}
	var set catalog.Privilege
	for _, name := range s.Privileges {
		p := catalog.PrivilegeNamed(name)
		if p&valid == 0 {
			return 0, sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", name, on).
				WithHint("Valid privileges are: %s.", join(valid.Names()))
		}
		set |= p
	}
	return set, nil
}

// grantObjects returns what the statement names, all of which the user must own.
func (e *edit) grantObjects(s *ast.Grant, privileges catalog.Privilege) ([]catalog.ID, error) {
	kind, names := ast.ObjectKind(""), append([]ast.Name(nil), s.Relations...)
	for _, schema := range s.Schemas {
		kind, names = ast.SchemaObject, append(names, ast.Name{Name: schema})
	}
	for _, schema := range s.AllInSchema {
		if _, err := e.findSchema(schema); err != nil {
			return nil, err
		}
		for _, member := range e.Catalog.Members(schema) {
			if r, ok := member.(*catalog.Relation); ok {
				names = append(names, ast.Name{Schema: schema, Name: r.Name})
			}
		}
	}
	var ids []catalog.ID
	for _, name := range names {
		if object, err := e.find(kind, name); err == nil && isBuiltIn(object) && !s.Revoke && privileges&^(catalog.Select|catalog.Usage) == 0 {
			e.notify(sqlerr.Noticef("every role may already read %s, and sees there what its other privileges allow", object))
			continue
		}
		object, err := e.findOwned(kind, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, object.ObjectID())
	}
	return ids, nil
}

// setOwner takes a superuser, unless nothing changes: a view reads with its
// owner's rights, so giving one away would lend the new owner's.
func (e *edit) setOwner(object catalog.Object, name string) error {
	role, err := e.findRole(name)
	if err != nil {
		return err
	}
	if role.Name != e.User {
		if err := e.mustBeSuperuser("give an object to another role"); err != nil {
			return err
		}
	}
	object = e.whole(object)
	give := func(a *catalog.Access) { a.Owner = role.ID }
	e.changeAccess(object, give)
	if r, ok := object.(*catalog.Relation); ok && r.Kind == catalog.MaterializedView {
		e.changeAccess(e.Catalog.Writers(r.ID)[0], give)
	}
	return nil
}

func (e *edit) changeAccess(object catalog.Object, change func(*catalog.Access)) {
	object, access := copyAccess(object)
	change(access)
	e.put(object)
}

// copyAccess returns a copy of an object that has an owner, and the copy's Access.
func copyAccess(object catalog.Object) (catalog.Object, *catalog.Access) {
	switch o := object.(type) {
	case *catalog.Relation:
		c := *o
		return &c, &c.Access
	case *catalog.Query:
		c := *o
		return &c, &c.Access
	case *catalog.Schema:
		c := *o
		return &c, &c.Access
	default:
		c := *o.(*catalog.Secret)
		return &c, &c.Access
	}
}
