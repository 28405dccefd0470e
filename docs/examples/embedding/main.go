// Embedding runs Freshet inside a Go program, with a source and a sink of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/engine"
)

const pipeline = `
	CREATE STREAM words (word text) WITH (connector = 'words');
	CREATE TABLE ignored (word text PRIMARY KEY);
	CREATE SINK repeated (word text PRIMARY KEY, n bigint) WITH (connector = 'tally');
	INSERT INTO repeated
		SELECT word, count(*) FROM words GROUP BY word HAVING count(*) > 1 AND word NOT IN (SELECT word FROM ignored);`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "embedding")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	in, out := &wordLog{}, newTally()
	e, err := engine.Open(ctx, engine.Config{DataDir: dir, Connectors: []connectors.Connector{in.connector(), out.connector()}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	session, err := e.Connect(engine.Client{})
	if err != nil {
		return err
	}
	defer session.Close()

	for _, step := range []struct{ text, sql string }{
		{"the river and the rain", pipeline},
		{"more rain", ""},
		{"", "INSERT INTO ignored VALUES ('the');"},
	} {
		in.add(step.text)
		if err := session.Script(ctx, step.sql+"FLUSH", nil); err != nil {
			return err
		}
		fmt.Println(out.read())
	}
	return nil
}
