package types_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var postgresURL = flag.String("postgres", "", "rewrite the answers in testdata from the PostgreSQL at this URL")

// section is a block of a file in testdata. "== words" begins one, and each
// line in it is an input, then " => " and PostgreSQL's answer.
type section struct {
	words           []string
	inputs, answers []string
}

// oracle runs SQL on PostgreSQL, and returns its first row joined by " | ", or its error.
type oracle func(sql string, params ...string) string

func checkFile(t *testing.T, name string, theirs func(oracle, *section, string) string, ours func(*testing.T, *section, string) string) {
	path := "testdata/" + name
	sections := readSections(t, path)
	if *postgresURL != "" {
		rewrite(t, path, sections, theirs)
	}
	for _, s := range sections {
		for i, input := range s.inputs {
			if got := ours(t, s, input); got != s.answers[i] {
				t.Errorf("%s %q:\n got %s\nwant %s", s.words, input, got, s.answers[i])
			}
		}
	}
}

func readSections(t *testing.T, path string) (sections []*section) {
	for line := range strings.Lines(string(must(os.ReadFile(path))(t))) {
		line = strings.TrimSuffix(line, "\n")
		if header, ok := strings.CutPrefix(line, "== "); ok {
			sections = append(sections, &section{words: strings.Fields(header)})
			continue
		}
		s := sections[len(sections)-1]
		input, answer, _ := strings.Cut(line, " => ")
		s.inputs, s.answers = append(s.inputs, input), append(s.answers, answer)
	}
	return sections
}

func rewrite(t *testing.T, path string, sections []*section, theirs func(oracle, *section, string) string) {
	conn := must(pgconn.Connect(t.Context(), *postgresURL))(t)
	defer func() { _ = conn.Close(context.Background()) }()
	ask := func(sql string, params ...string) string {
		var values [][]byte
		for _, p := range params {
			values = append(values, []byte(p))
		}
		result := conn.ExecParams(t.Context(), sql, values, nil, nil, nil).Read()
		if failure, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
			return failure.Code + " " + failure.Message
		} else if result.Err != nil {
			t.Fatal(result.Err)
		}
		var fields []string
		for _, field := range result.Rows[0] {
			fields = append(fields, string(field))
		}
		return strings.Join(fields, " | ")
	}
	var out []byte
	for _, s := range sections {
		out = fmt.Appendf(out, "== %s\n", strings.Join(s.words, " "))
		ask("SELECT set_config('TimeZone', $1, false)", s.zone())
		for i, input := range s.inputs {
			s.answers[i] = theirs(ask, s, input)
			out = fmt.Appendf(out, "%s => %s\n", input, s.answers[i])
		}
	}
	if err := os.WriteFile(path, out, 0o644); err != nil {
		t.Fatal(err)
	}
}

// zone returns the section's second word, which names its time zone.
func (s *section) zone() string {
	if len(s.words) < 2 {
		return "UTC"
	}
	return s.words[1]
}

func (s *section) settings(t *testing.T) *types.Settings {
	return &types.Settings{Zone: must(types.LoadZone(s.zone()))(t)}
}

// sqlType is the section's first word, such as numeric(5,2)[], in a form that
// hands the modifiers to the type as they are.
func (s *section) sqlType() string { return "pg_catalog." + s.words[0] }

func typeNamed(t testing.TB, spelling string) types.Type {
	spelling, array := strings.CutSuffix(spelling, "[]")
	parts := strings.FieldsFunc(spelling, func(r rune) bool { return strings.ContainsRune("(,)", r) })
	var mods []int32
	for _, part := range parts[1:] {
		mods = append(mods, int32(must(strconv.Atoi(part))(t)))
	}
	typ := must(types.ByName(parts[0], mods))(t)
	typ.Array = array
	return typ
}

func describe(err error) string { return string(sqlerr.From(err).Code) + " " + err.Error() }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
