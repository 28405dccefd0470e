package ddl

import (
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/ast"
)

func (e *edit) comment(s *ast.Comment) error {
	object, err := e.findOwned(s.Kind, s.Name)
	if err != nil {
		return err
	}
	switch o := object.(type) {
	case *catalog.Relation:
		r := o.Clone()
		comment, err := commentOf(r, s)
		if err != nil {
			return err
		}
		*comment = s.Text
		e.put(r)
	case *catalog.Role:
		role := *o
		role.Comment = s.Text
		e.put(&role)
	default:
		e.changeAccess(object, func(a *catalog.Access) { a.Comment = s.Text })
	}
	return nil
}

// commentOf returns the place in r of the comment that s sets.
func commentOf(r *catalog.Relation, s *ast.Comment) (*string, error) {
	switch {
	case s.Kind == ast.IndexObject:
		return &r.Indexes[indexNamed(r, s.Name.Name)].Comment, nil
	case s.Column != "":
		i, err := findColumn(r, s.Column)
		return &r.Columns[i].Comment, err
	case s.Constraint == "":
		return &r.Comment, nil
	}
	if i := checkNamed(r, s.Constraint); i >= 0 {
		return &r.Checks[i].Comment, nil
	}
	if i := indexNamed(r, s.Constraint); i >= 0 && r.Indexes[i].Constraint {
		return &r.Indexes[i].Comment, nil
	}
	return nil, undefinedConstraint(r, s.Constraint)
}
