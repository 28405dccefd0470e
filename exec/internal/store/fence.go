package store

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-sql/freshet/checkpoint/wal"
)

// fenceCheckEvery bounds how long an idle server that has been replaced goes on answering reads.
const fenceCheckEvery = 5 * time.Second

// watchForSuccessor makes the store unusable once a newer server has its log, until the returned function is called.
func (s *Store) watchForSuccessor() (stop func()) {
	log, ok := s.config.Log.(wal.Fenceable)
	if !ok {
		return func() {}
	}
	ctx, cancel := context.WithCancel(s.usable)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(fenceCheckEvery):
				// A log that is out of reach is for the next commit to report.
				if err := log.CheckFence(ctx); errors.Is(err, wal.ErrFenced) {
					_ = s.giveUp(err)
				}
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
