package runner

import (
	"crypto/rand"

	"github.com/freshet-sql/freshet/exec/internal/store"
	"github.com/freshet-sql/freshet/planner/catalog"
)

// staging logs the pieces of one batch's state ahead of its commit. It has one on
// its way at a time, which bounds their memory and lets other commits in between.
type staging struct {
	store    *store.Store
	query    catalog.ID
	staged   store.Staged
	bytes    int
	inFlight *store.Pending
}

func (s *staging) add(piece []byte) error {
	if err := s.wait(); err != nil {
		return err
	}
	if s.staged.Count++; s.staged.Set == "" {
		s.staged.Set = rand.Text()
	}
	s.bytes += len(piece)
	s.inFlight = s.store.Submit(&store.Record{Piece: &store.Piece{Query: s.query, Set: s.staged.Set, Data: piece}})
	return nil
}

func (s *staging) wait() error {
	if s.inFlight == nil {
		return nil
	}
	return s.inFlight.Wait()
}

// finish waits until every piece is durable, and names them in their commit.
func (s *staging) finish(commit *store.Commit) error {
	commit.Staged = s.staged
	return s.wait()
}
