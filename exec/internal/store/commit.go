package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/freshet-sql/freshet/checkpoint/wal"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// Pending is a record on its way to the log.
type Pending struct {
	record *Record
	data   []byte
	// applied runs straight after the record is applied, before any other is.
	applied func(handle, previous wal.Handle)
	done    chan struct{}
	err     error
}

// Done is closed once the record is durable and visible, or has failed.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Wait waits for Done and returns the failure, if any. It takes no context,
// because a caller that gave up could not know what had become of its record.
func (p *Pending) Wait() error {
	<-p.done
	return p.err
}

func (p *Pending) finish(err error) {
	p.record, p.data, p.err = nil, nil, Classify(err)
	close(p.done)
}

// committer writes all the records that are waiting with one sync.
type committer struct {
	queueMu sync.Mutex
	queue   []*Pending
	closed  bool
	queued  chan struct{}
	stopped chan struct{}

	// usable ends when nothing more can be committed.
	usable    context.Context
	breakDown context.CancelCauseFunc
	// lastHandle belongs to the committer's goroutine.
	lastHandle wal.Handle
}

// Usable returns a context that ends, with the cause, when the store can commit
// nothing more until it is opened again.
func (s *Store) Usable() context.Context { return s.usable }

func (s *Store) giveUp(err error) error {
	s.breakDown(Classify(err))
	return err
}

// Commit makes a record durable and applies it.
func (s *Store) Commit(r *Record) error { return s.Submit(r).Wait() }

// Submit starts to commit a record, after those submitted before it.
func (s *Store) Submit(r *Record) *Pending { return s.submit(&Pending{record: r}) }

func (s *Store) submit(p *Pending) *Pending {
	p.done = make(chan struct{})
	var err error
	if p.data, err = p.record.encode(); err != nil {
		p.finish(err)
		return p
	}
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	if s.closed {
		p.finish(sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down"))
		return p
	}
	s.queue = append(s.queue, p)
	Signal(s.queued)
	return p
}

func (s *Store) startCommitter() {
	s.usable, s.breakDown = context.WithCancelCause(context.Background())
	s.queued, s.stopped = make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(s.stopped)
		for range s.queued {
			s.queueMu.Lock()
			group := s.queue
			s.queue = nil
			s.queueMu.Unlock()
			s.commitGroup(group)
		}
	}()
}

func (s *Store) stopCommitter() {
	s.queueMu.Lock()
	s.closed = true
	close(s.queued)
	s.queueMu.Unlock()
	<-s.stopped
}

func (s *Store) commitGroup(group []*Pending) {
	if len(group) == 0 {
		return
	}
	s.throttle()
	// Sequences go first, so that no row is durable before the value that it took.
	sequences := s.sequences.unlogged()
	if sequences != nil {
		group = append([]*Pending{sequences}, group...)
	}
	err := s.write(group, s.config.Log.Append)
	if err == nil {
		return
	}
	if sequences != nil {
		s.sequences.markUnlogged(sequences.record.Sequences)
	}
	reserver, canReserve := s.config.Log.(wal.Reserver)
	for _, p := range group {
		if !p.record.FreesSpace || !canReserve {
			p.finish(err)
		} else if err := s.write([]*Pending{p}, reserver.AppendReserved); err != nil {
			p.finish(err)
		}
	}
}

// write logs and applies a group and finishes its records, or fails and finishes none.
func (s *Store) write(group []*Pending, appendTo func(context.Context, []wal.Record) ([]wal.Handle, error)) error {
	if err := context.Cause(s.usable); err != nil {
		return err
	}
	// Times rise strictly, so that one time is one cut across all relations.
	now := max(s.config.Now().UnixMicro(), s.working.time+1)
	records := make([]wal.Record, len(group))
	for i, p := range group {
		setSequence(p.data, s.working.sequence+1+uint64(i))
		records[i] = wal.Record{Time: time.UnixMicro(now + int64(i)), Data: p.data}
	}
	handles, err := appendTo(context.Background(), records)
	if errors.Is(err, wal.ErrBroken) || errors.Is(err, wal.ErrFenced) {
		return s.giveUp(err)
	} else if err != nil {
		return err
	}
	refusals := make([]error, len(group))
	if err := s.applyGroup(group, handles, now, refusals); err != nil {
		return s.giveUp(err)
	}
	for i, p := range group {
		p.finish(refusals[i])
	}
	return nil
}

func (s *Store) applyGroup(group []*Pending, handles []wal.Handle, now int64, refusals []error) (err error) {
	defer sqlerr.Recover(&err)
	s.applying.Lock()
	defer s.applying.Unlock()
	for i, p := range group {
		if refusals[i], err = s.working.apply(p.record, now+int64(i)); err != nil {
			return err
		}
		s.noteLogged(p.record, len(p.data))
		if p.applied != nil {
			p.applied(handles[i], s.lastHandle)
		}
		s.lastHandle = handles[i]
	}
	s.publish()
	return nil
}
