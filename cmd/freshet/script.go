package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/parser"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// script is SQL that the command runs itself, as the first superuser.
type script struct{ name, text string }

// byteOrderMark is what some editors put at the start of a file.
const byteOrderMark = "\ufeff"

func readScript(path string) (script, error) {
	text, err := os.ReadFile(path)
	return script{path, strings.TrimPrefix(string(text), byteOrderMark)}, err
}

// connect opens a session that prints its notices.
func connect(e *engine.Engine) (*engine.Session, error) {
	return e.Connect(engine.Client{User: defaultUser, Database: defaultUser, Notice: func(n sqlerr.Notice) {
		printReport(os.Stderr, string(n.Severity), n.Error)
	}})
}

// run runs each statement as a transaction of its own, unless it is within
// BEGIN, and prints their rows. It stops at the first error.
func (s script) run(ctx context.Context, e *engine.Engine, out io.Writer) error {
	session, err := connect(e)
	if err != nil {
		return err
	}
	defer session.Close()
	statements, err := session.Parse(s.text)
	if err != nil {
		return s.locate(err, 0)
	}
	for i, statement := range statements {
		if err := runStatement(ctx, session, statement, out); err != nil {
			return s.locate(err, s.offsetOf(i))
		}
	}
	if session.Status() != 'I' {
		return fmt.Errorf("%s: BEGIN has no COMMIT, so its statements were rolled back", s.name)
	}
	return nil
}

// offsetOf returns where the statement with this index begins.
func (s script) offsetOf(index int) (start int) {
	statements, _ := parser.Parse(s.text) // it has parsed before
	end := 0
	for _, statement := range statements[:index+1] {
		start = end + strings.Index(s.text[end:], statement.Text)
		end = start + len(statement.Text)
	}
	return start
}

// locate adds the line that an error points at, or else the line at offset.
func (s script) locate(err error, offset int) error {
	report := sqlerr.From(err)
	if report.Position > 0 {
		offset = min(report.Position-1, len(s.text))
	}
	return fmt.Errorf("%s:%d: ERROR %s: %w", s.name, 1+strings.Count(s.text[:offset], "\n"), report.Code, report)
}

func runStatement(ctx context.Context, session *engine.Session, statement engine.Statement, out io.Writer) error {
	prepared, err := session.Prepare(ctx, "", statement, nil)
	if err != nil {
		return err
	}
	// What a script prints should not depend on how far its queries have got.
	if prepared.Columns != nil && session.Status() == 'I' {
		if err := execute(ctx, session, "FLUSH"); err != nil {
			return err
		}
	}
	result, err := session.Execute(ctx, prepared, nil)
	if err != nil {
		return err
	}
	err = printResult(ctx, out, result, session.Settings())
	if result.Close(); err != nil {
		return err
	}
	return session.Sync(ctx)
}

// execute runs statements that return no rows.
func execute(ctx context.Context, session *engine.Session, sql string) error {
	return session.Script(ctx, sql, func(result *engine.Result) error { return printResult(ctx, io.Discard, result, nil) })
}
