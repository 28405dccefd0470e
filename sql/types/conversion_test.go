package types_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/sql/types"
)

// TestConversions holds each input's text, binary and JSON forms, or its error, to PostgreSQL's.
func TestConversions(t *testing.T) {
	theirs := func(ask oracle, s *section, input string) string {
		send := ask("SELECT typsend FROM pg_type WHERE oid = $1::regtype", s.sqlType())
		// This hands the modifier to the input function, as COPY does and a cast does not.
		source := "json_to_record(json_build_object('v', $1::text)) AS r(v %s)"
		if strings.HasPrefix(send, "json") {
			source = "CAST($1::text AS %s) AS v"
		} else if send == "array_send" {
			source = "(SELECT $1::text::%s AS v) AS r"
		}
		return ask(fmt.Sprintf("SELECT v, encode(%s(v), 'hex'), to_json(v) FROM "+source, send, s.sqlType()), input)
	}
	ours := func(t *testing.T, s *section, input string) string {
		typ, settings := typeNamed(t, s.words[0]), s.settings(t)
		v, err := types.Parse(typ, []byte(input), settings)
		if err != nil {
			return describe(err)
		}
		checkRoundTrips(t, typ, v, settings)
		return fmt.Sprintf("%s | %x | %s", types.AppendText(nil, typ, v, settings),
			types.AppendBinary(nil, typ, v), types.AppendJSON(nil, typ, v, settings))
	}
	for _, name := range []string{"numbers", "strings", "moments", "intervals", "arrays"} {
		t.Run(name, func(t *testing.T) { checkFile(t, name, theirs, ours) })
	}
}

// checkRoundTrips checks that v comes back the same from each form that it can be put in.
func checkRoundTrips(t *testing.T, typ types.Type, v types.Value, s *types.Settings) {
	text := types.AppendText(nil, typ, v, s)
	var stored types.Value
	if err := json.Unmarshal(must(json.Marshal(v))(t), &stored); err != nil {
		t.Fatal(err)
	}
	_, fields := types.Fields(types.MakeRecord([]types.Column{{Type: typ}}, []types.Value{v}))
	for form, back := range map[string]types.Value{
		"text":   must(types.Parse(typ, text, s))(t),
		"binary": must(types.ParseBinary(typ, types.AppendBinary(nil, typ, v)))(t),
		"stored": stored,
		"array":  types.Elements(typ, types.MakeArray(typ, []types.Value{types.Null, v}))[1],
		"record": fields[0],
	} {
		if again := types.AppendText(nil, typ, back, s); !bytes.Equal(again, text) || types.Compare(typ, v, back) != 0 {
			t.Errorf("%s %s came back from its %s form as %s", typ, text, form, again)
		}
	}
}

// TestOrder holds the number of a section's values that are less than each one
// to PostgreSQL's, and checks that keys agree with that order.
func TestOrder(t *testing.T) {
	theirs := func(ask oracle, s *section, input string) string {
		all, _ := json.Marshal(s.inputs)
		return ask(fmt.Sprintf("SELECT count(*) FROM json_array_elements_text($1) v WHERE v::%s < $2::text::%[1]s", s.sqlType()), string(all), input)
	}
	checkFile(t, "order", theirs, func(t *testing.T, s *section, input string) string {
		typ := typeNamed(t, s.words[0])
		v, less := must(types.Parse(typ, []byte(input), nil))(t), 0
		for _, text := range s.inputs {
			other := must(types.Parse(typ, []byte(text), nil))(t)
			order := types.Compare(typ, other, v)
			if order < 0 {
				less++
			}
			if bytes.HasPrefix(types.AppendKey(nil, typ, other), types.AppendKey(nil, typ, v)) != (order == 0) {
				t.Errorf("%s: the keys of %s and %s disagree with their order, %d", typ, text, input, order)
			}
		}
		return strconv.Itoa(less)
	})
}

func TestAddSpan(t *testing.T) {
	theirs := func(ask oracle, _ *section, input string) string {
		return ask("SELECT $1::timestamptz + $2::interval", strings.Split(input, " + ")...)
	}
	checkFile(t, "calendar", theirs, func(t *testing.T, s *section, input string) string {
		left, right, _ := strings.Cut(input, " + ")
		settings := s.settings(t)
		sum, err := types.AddSpan(must(types.Parse(types.TimestampTZ, []byte(left), settings))(t).Int,
			must(types.Parse(types.Interval, []byte(right), nil))(t).Span, settings.Zone)
		if err != nil {
			return describe(err)
		}
		return string(types.AppendText(nil, types.TimestampTZ, types.IntValue(sum), settings))
	})
}

func TestNames(t *testing.T) {
	theirs := func(ask oracle, _ *section, input string) string {
		return ask(fmt.Sprintf(`SELECT oid, typlen, typarray, typcategory, typispreferred, typinput, typoutput, typreceive, typsend
			FROM pg_type WHERE typname = '%s'`, input))
	}
	checkFile(t, "catalog", theirs, func(t *testing.T, _ *section, input string) string {
		typ := must(types.ByName(input, nil))(t)
		if found, _ := types.ByOID(typ.OID()); found != typ {
			t.Errorf("ByOID(%d) = %s, want %s", typ.OID(), found, typ)
		}
		all := types.All()
		i := all[slices.IndexFunc(all, func(i types.Info) bool { return i.Name == input })]
		return fmt.Sprintf("%d | %d | %d | %c | %.1s | %s | %s | %s | %s", typ.OID(), typ.Size(), i.ArrayOID, i.Category,
			strconv.FormatBool(i.Preferred), i.Input, i.Output, i.Receive, i.Send)
	})
}
