package parser

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/freshet-sql/freshet/sql/ast"
)

// printed shows a tree on one line, without positions and zero fields.
func printed(node any) string {
	switch n := node.(type) {
	case ast.Name:
		return n.String()
	case ast.Ident:
		return n.Name
	case *ast.ColumnRef:
		return strings.Join(n.Parts, ".")
	case *ast.Literal:
		return [...]string{"NULL", n.Value, n.Value, "'" + n.Value + "'"}[n.Kind]
	}
	switch v := reflect.ValueOf(node); v.Kind() {
	case reflect.Pointer:
		return printed(v.Elem().Interface())
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = printed(v.Index(i).Interface())
		}
		return "[" + strings.Join(items, " ") + "]"
	case reflect.Struct:
		var fields []string
		for field, value := range v.Fields() {
			if field.Name != "Pos" && !value.IsZero() {
				fields = append(fields, field.Name+":"+printed(value.Interface()))
			}
		}
		return v.Type().Name() + "{" + strings.Join(fields, " ") + "}"
	case reflect.String:
		return fmt.Sprintf("%q", node)
	default:
		return fmt.Sprint(node)
	}
}
