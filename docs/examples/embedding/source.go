package main

import (
	"context"
	"encoding/json"
	"iter"
	"strings"
	"sync"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// wordLog stands for an outside system that can be replayed: a word keeps its place for ever.
type wordLog struct {
	mu      sync.Mutex
	words   []string
	cursors sync.Map
}

func (l *wordLog) add(text string) {
	l.mu.Lock()
	l.words = append(l.words, strings.Fields(text)...)
	l.mu.Unlock()
	for c := range l.cursors.Range {
		c.(*cursor).config.Wake()
	}
}

func (l *wordLog) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.words
}

func (l *wordLog) connector() connectors.Connector {
	return connectors.Connector{Name: "words", Source: &connectors.SourceSpec{Spec: connectors.Spec{Check: checkWords}, Open: l.open}}
}

func checkWords(_ context.Context, config connectors.Config) error {
	if len(config.Columns) != 1 || config.Columns[0].Type != types.Text {
		return sqlerr.New(sqlerr.DatatypeMismatch, "a stream of words has one column, of type text")
	}
	return nil
}

func (l *wordLog) open(_ context.Context, config connectors.SourceConfig) (connectors.Source, error) {
	c := &cursor{log: l, config: config}
	switch {
	case config.Position != nil:
		if err := json.Unmarshal(config.Position, &c.at); err != nil {
			return nil, err
		}
	case config.StartLatest:
		c.at = len(l.all())
	case !config.StartAt.IsZero():
		return nil, sqlerr.Unsupported("starting a stream of words at a time")
	}
	l.cursors.Store(c, nil)
	return c, nil
}

// cursor is one query's place in the log.
type cursor struct {
	log         *wordLog
	config      connectors.SourceConfig
	at, horizon int
}

// span is what the engine logs for each batch, and shows in freshet.batches.
type span struct{ From, To int }

func (c *cursor) Refresh(context.Context) error {
	c.horizon = len(c.log.all())
	return nil
}

func (c *cursor) Next(_ context.Context, maxBytes int64) (next connectors.Span, err error) {
	const bytesPerWord = 8
	to := max(c.at, min(c.horizon, c.at+1+int(maxBytes/bytesPerWord)))
	if to > c.at {
		next.Offsets, err = json.Marshal(span{c.at, to})
		next.Backlog = int64(c.horizon - to)
	}
	next.Ended = c.config.Bounded && next.Backlog == 0
	return next, err
}

func (c *cursor) Read(_ context.Context, offsets json.RawMessage) iter.Seq2[batch.Chunk, error] {
	return func(yield func(batch.Chunk, error) bool) {
		var s span
		if err := json.Unmarshal(offsets, &s); err != nil {
			yield(nil, err)
			return
		}
		words := batch.NewVector(types.Text, s.To-s.From)
		for _, word := range c.log.all()[s.From:s.To] {
			words.Append(types.TextValue(word))
		}
		rows := batch.New(words.Len(), words)
		yield(batch.Decoded{rows.WithColumns(rows.Pick(c.config.Read))}, nil)
	}
}

func (c *cursor) Advance(offsets json.RawMessage) error {
	var s span
	err := json.Unmarshal(offsets, &s)
	c.at = s.To
	return err
}

func (c *cursor) Position() (json.RawMessage, error) { return json.Marshal(c.at) }

func (c *cursor) Close() error {
	c.log.cursors.Delete(c)
	return nil
}
