package funcs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

func typeList(names string) (list []types.Type) {
	for _, name := range strings.Fields(names) {
		list = append(list, parseType(name))
	}
	return list
}

func describe(result any, err error) string {
	if err != nil {
		return fmt.Sprintf("%s %s", sqlerr.From(err).Code, err)
	}
	return fmt.Sprint(result)
}

func TestResolve(t *testing.T) {
	for _, c := range []struct{ name, args, want string }{
		{"+", "int4 int8", "[bigint bigint] bigint"},
		{"+", "int2 unknown", "[smallint smallint] smallint"},
		{"*", "float4 int4", "[double precision double precision] double precision"},
		{"/", "int8 numeric", "[numeric numeric] numeric"},
		{"=", "varchar unknown", "[text text] boolean"},
		{"=", "unknown unknown", "[text text] boolean"},
		{"=", "regclass int4", "[oid oid] boolean"},
		{"=", "int4[] unknown", "[integer[] integer[]] boolean"},
		{"+", "timestamp unknown", "[timestamp without time zone interval] timestamp without time zone"},
		{"||", "text int4", "[text integer] text"},
		{"||", "varchar varchar", "[text text] text"},
		{"||", "int4[] int8", "[bigint[] bigint] bigint[]"},
		{"||", "text[] unknown", "[text[] text[]] text[]"},
		{"->>", "jsonb unknown", "[jsonb text] text"},
		{"sum", "int8", "[bigint] numeric"},
		{"avg", "int4", "[integer] numeric"},
		{"max", "varchar", "[text] text"},
		{"count", "", "[] bigint"},
		{"round", "int4", "[double precision] double precision"},
		{"date_trunc", "unknown date", "[text timestamp with time zone] timestamp with time zone"},
		{"concat", "unknown int4 bool", "[text integer boolean] text"},
		{"unnest", "int2vector", "[int2vector] smallint"},
		{"lag", "int4 int4 numeric", "[numeric integer numeric] numeric"},
		{"=", "int4 text", "42883 operator does not exist: integer = text"},
		{"-", "bool", "42883 operator does not exist: - boolean"},
		{"+", "date unknown", "42725 operator is not unique: date + unknown"},
		{"sum", "unknown", "42725 function sum(unknown) is not unique"},
		{"upper", "int4", "42883 function upper(integer) does not exist"},
		{"to_json", "unknown", "42804 could not determine polymorphic type because input has type unknown"},
		{"array_agg", "int4[]", "0A000 an array of arrays is not supported"},
	} {
		m, err := Resolve(c.name, typeList(c.args))
		if got := describe(fmt.Sprint(m.Args, " ", m.Result), err); got != c.want {
			t.Errorf("%s(%s) = %s, want %s", c.name, c.args, got, c.want)
		}
	}
}

func TestCommonType(t *testing.T) {
	for list, want := range map[string]string{
		"unknown unknown":      "text",
		"int4 unknown numeric": "numeric",
		"float8 numeric":       "double precision",
		"varchar text":         "character varying",
		"int4[] int8[]":        "bigint[]",
		"int4 text":            "42804 CASE types integer and text cannot be matched",
		"json jsonb":           "42846 CASE could not convert type jsonb to json",
	} {
		if got := describe(CommonType("CASE", typeList(list))); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestCasts(t *testing.T) {
	const never = Explicit + 1
	for _, c := range []struct {
		pair      string
		least     CastContext
		injective bool
	}{
		{"int4 int8", Implicit, true},
		{"int8 float8", Implicit, false},
		{"int8 text", Assignment, true},
		{"timestamptz date", Assignment, false},
		{"text int4", Explicit, false},
		{"int4[] int8[]", Implicit, true},
		{"int8 bool", never, false},
	} {
		pair := typeList(c.pair)
		for context := Implicit; context < never; context++ {
			if got := CanCast(pair[0], pair[1], context); got != (context >= c.least) {
				t.Errorf("CanCast(%s, %d) = %t", c.pair, context, got)
			}
		}
		if got := InjectiveCast(pair[0], pair[1]); got != c.injective {
			t.Errorf("InjectiveCast(%s) = %t", c.pair, got)
		}
	}
}

func TestTableIsConsistent(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range All() {
		if seen[s.String()] {
			t.Errorf("%s is listed twice", s)
		}
		seen[s.String()] = true
		if kind, _ := KindOf(s.Name); kind != s.Kind || isOperator(s.Name) != (kind == Operator) {
			t.Errorf("%s has the wrong kind", s)
		}
	}
}
