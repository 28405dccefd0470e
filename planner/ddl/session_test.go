package ddl

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/planner"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/option"
	"github.com/freshet-sql/freshet/sql/parser"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var testConnectors = map[string]Connector{
	"broker": {
		In: &Direction{
			Options:     []option.Spec{{Name: "url", Required: true, Sensitive: true}, {Name: "format", Default: "json", Values: []string{"json", "csv"}}},
			Hidden:      []types.Column{{Name: "_offset", Type: types.Int8}},
			Partitioned: true,
		},
		Out: &Direction{Options: []option.Spec{{Name: "url", Sensitive: true}}, Modes: []plan.Mode{plan.Append, plan.Upsert}, Trigger: time.Minute},
	},
	"printer": {Out: &Direction{Modes: []plan.Mode{plan.Append}}},
}

// session runs statements one after another, as the engine would.
type session struct {
	*testing.T
	Env
	variables map[string]string
	last      *Result
}

func newSession(t *testing.T, setup ...string) *session {
	t.Helper()
	c, err := Bootstrap(catalog.New(nil), "root", "")
	if err != nil {
		t.Fatal(err)
	}
	s := &session{T: t, variables: map[string]string{}}
	s.Env = Env{
		Env:        planner.Env{Catalog: c, SearchPath: []string{catalog.PublicSchema}, User: "root", Fold: foldLiteral},
		Connectors: testConnectors, Setting: func(name string) string { return s.variables[name] },
	}
	s.must(strings.Join(setup, ";"))
	return s
}

// foldLiteral evaluates as little as these tests need, since exec is out of reach.
func foldLiteral(e *plan.Expr) (types.Value, error) {
	switch e.Kind {
	case plan.Const:
		return *e.Value, nil
	case plan.Cast:
		v, err := foldLiteral(e.Args[0])
		if err != nil || v.Null {
			return v, err
		}
		return types.Parse(e.Type, types.AppendText(nil, e.Args[0].Type, v, nil), nil)
	default:
		return types.Null, errors.New("not a literal")
	}
}

// try runs statements up to the first that fails. Each result goes through the
// stored form, as it would at a restart.
func (s *session) try(sql string) error {
	statements, err := parser.Parse(sql)
	if err != nil {
		return err
	}
	for _, parsed := range statements {
		if !Handles(s.Env, parsed.Statement) {
			s.Fatalf("not handled: %s", parsed.Text)
		}
		if s.last, err = Run(s.Env, parsed.Statement); err != nil {
			return err
		}
		diff, err := catalog.Diff(s.Catalog, s.last.Catalog)
		if err != nil {
			return err
		}
		if s.Catalog, err = s.Catalog.Apply(diff); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) must(sql string) {
	s.Helper()
	if err := s.try(sql); err != nil {
		s.Fatalf("%s: %+v", sql, *sqlerr.From(err))
	}
}

// refuses checks an error's SQLSTATE, and a phrase of its message, detail or hint.
func (s *session) refuses(sql string, code sqlerr.Code, phrase string) {
	s.Helper()
	before := s.Catalog
	defer func() { s.Catalog = before }()
	err := s.try(sql)
	if err == nil {
		s.Errorf("%s: succeeded", sql)
		return
	}
	if e := sqlerr.From(err); e.Code != code || !strings.Contains(e.Message+e.Detail+e.Hint, phrase) {
		s.Errorf("%s: got %+v, want %s with %q", sql, *e, code, phrase)
	}
}

func (s *session) relation(name string) *catalog.Relation {
	s.Helper()
	r, err := s.Catalog.Resolve(s.SearchPath, "", name)
	if err != nil {
		s.Fatal(err)
	}
	return r
}

func (s *session) expectNotice(phrase string) {
	s.Helper()
	for _, notice := range s.last.Notices {
		if strings.Contains(notice.Message+notice.Detail, phrase) {
			return
		}
	}
	s.Errorf("no notice says %q: %v", phrase, s.last.Notices)
}

const (
	clicks = `CREATE STREAM clicks (who int, url text, ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')`
	hits   = `CREATE SINK hits (url text PRIMARY KEY, n bigint); INSERT INTO hits SELECT url, count(*) FROM clicks GROUP BY url`
	log    = `CREATE SINK log (url text, ts timestamptz); INSERT INTO log SELECT url, ts FROM clicks`
)
