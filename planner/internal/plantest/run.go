// Package plantest runs the planner on the cases in a package's testdata folder.
package plantest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/planner"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var rewrite = flag.Bool("rewrite", false, "record the answers in testdata")

// Run runs the cases in testdata. A blank line ends a case, which is
//
//	# comments
//	command [ttl=duration|forever]: statement
//	----
//	answer
//
// The commands are "types" (columns and parameters), "once" (the operators of a
// one-off plan), "plan" (those of a continuous one), "facts" (all of EXPLAIN),
// "keys" (mode, keys and warnings) and "view" (defines the view v).
func Run(t *testing.T) {
	files, err := filepath.Glob("testdata/*")
	if err != nil || len(files) == 0 {
		t.Fatalf("no test data: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { runFile(t, file) })
	}
}

func runFile(t *testing.T, file string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	env := Env(t)
	var recorded []string
	for block := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
		question, want, _ := strings.Cut(block, "\n----\n")
		lines := slices.DeleteFunc(strings.Split(question, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") })
		command, statement, _ := strings.Cut(strings.Join(lines, "\n"), ": ")
		answer, err := run(t, &env, strings.Fields(command), Parse(t, statement))
		if err != nil {
			answer = describe("ERROR", sqlerr.From(err), statement)
		}
		got := strings.Join(answer, "\n")
		if got != want && !*rewrite {
			t.Errorf("%s\ngot:\n%s\nwant:\n%s", question, got, want)
		}
		recorded = append(recorded, question+"\n----\n"+got+"\n")
	}
	if *rewrite {
		if err := os.WriteFile(file, []byte(strings.Join(recorded, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func run(t *testing.T, env *planner.Env, command []string, statement ast.Statement) ([]string, error) {
	switch command[0] {
	case "view":
		return defineView(env, statement.(*ast.Query))
	case "types", "once":
		q, signature, err := planOnce(*env, statement)
		if err != nil || command[0] == "types" {
			return []string{signature}, err
		}
		checkPlan(t, q)
		return withoutFacts(planner.Explain(q, nil)), nil
	}
	q, notices, err := planContinuous(*env, statement, command[1:])
	if err != nil {
		return nil, err
	}
	checkPlan(t, q)
	lines := planner.Explain(q, nil)
	switch command[0] {
	case "plan":
		lines = withoutFacts(lines)
	case "keys":
		lines = []string{lines[0] + " " + strings.TrimSpace(lines[2])}
	}
	for _, notice := range notices {
		lines = append(lines, describe(string(notice.Severity), notice.Error, "")...)
	}
	return lines, nil
}

func withoutFacts(lines []string) []string {
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "[") })
}

func describe(severity string, e *sqlerr.Error, statement string) []string {
	lines := []string{fmt.Sprintf("%s %s: %s", severity, e.Code, e.Message)}
	if e.Position > 0 {
		lines[0] += fmt.Sprintf(" (at %.12q)", statement[e.Position-1:])
	}
	for _, extra := range [][2]string{{"DETAIL: ", e.Detail}, {"HINT: ", e.Hint}} {
		if extra[1] != "" {
			lines = append(lines, extra[0]+extra[1])
		}
	}
	return lines
}

func signature(columns []types.Column, params []types.Type) string {
	var parts []string
	for _, c := range columns {
		parts = append(parts, c.Name+" "+c.Type.String())
	}
	for i, t := range params {
		parts = append(parts, fmt.Sprintf("$%d %s", i+1, t))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func defineView(env *planner.Env, q *ast.Query) ([]string, error) {
	node, err := planner.View(*env, q)
	if err != nil {
		return nil, err
	}
	view := &catalog.Relation{Schema: "public", Name: "v", Kind: catalog.View, View: node}
	for _, c := range node.Columns {
		view.Columns = append(view.Columns, catalog.Column{Column: c})
	}
	if old, err := env.Catalog.Resolve(env.SearchPath, "", "v"); err == nil {
		env.Catalog = env.Catalog.Remove(old.ID)
	}
	env.Catalog, view.ID = env.Catalog.NewID()
	env.Catalog = env.Catalog.Put(view)
	return []string{signature(node.Columns, nil)}, nil
}

func planOnce(env planner.Env, statement ast.Statement) (*plan.Query, string, error) {
	if q, ok := statement.(*ast.Query); ok {
		planned, err := planner.Select(env, q)
		if err != nil {
			return nil, "", err
		}
		return planned.Query, signature(planned.Query.Columns, planned.Params), nil
	}
	planned, err := planner.Write(env, statement)
	if err != nil {
		return nil, "", err
	}
	return planned.Rows, signature(planned.ReturningColumns, planned.Params), nil
}

func planContinuous(env planner.Env, statement ast.Statement, options []string) (_ *plan.Query, _ []sqlerr.Notice, err error) {
	target := planner.Target{Query: "q"}
	for _, option := range options {
		switch ttl, isTTL := strings.CutPrefix(option, "ttl="); {
		case !isTTL:
			target.Mode = plan.Mode(option)
		case ttl == "forever":
			target.StateTTL = -1
		default:
			if target.StateTTL, err = time.ParseDuration(ttl); err != nil {
				return nil, nil, err
			}
		}
	}
	if insert, ok := statement.(*ast.Insert); ok {
		if target.Sink, err = env.Catalog.Resolve(env.SearchPath, "", insert.Table.Name); err != nil {
			return nil, nil, err
		}
		for _, c := range insert.Columns {
			target.Columns = append(target.Columns, c.Name)
		}
		statement = insert.Source
	}
	return planner.Continuous(env, statement.(*ast.Query), target)
}
