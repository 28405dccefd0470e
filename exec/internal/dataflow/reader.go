package dataflow

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
)

// chunksPerWorker bounds the chunks that are being decoded or wait to be
// consumed, and so the memory that a backlog takes.
const chunksPerWorker = 4

// reader feeds one source's chunks to the graph. Workers decode them and run the
// stateless operators that come first; the caller's goroutine takes the results
// in input order, so that nothing depends on the workers' number or timing. It is
// itself one of the workers whenever the next result is not ready, so that no
// core has to sleep and be woken between chunks.
type reader struct {
	*graph
	source *source
	// pending holds the chunks not yet consumed, oldest first.
	pending []*task
	// queue is nil until a second chunk shows that workers are worth starting.
	queue     chan *task
	own       *lane
	running   sync.WaitGroup
	abandoned atomic.Bool
}

// task is a chunk and what a worker made of it.
type task struct {
	chunk  batch.Chunk
	done   chan struct{}
	events []event
	err    error
}

func (r *reader) run(chunks iter.Seq2[batch.Chunk, error]) error {
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		if err := r.submit(&task{chunk: chunk}); err != nil {
			return err
		}
		for len(r.pending) > 0 && (r.workers <= 1 || len(r.pending) >= chunksPerWorker*r.workers) {
			if err := r.consume(); err != nil {
				return err
			}
		}
	}
	for len(r.pending) > 0 {
		if err := r.consume(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) submit(t *task) error {
	r.pending = append(r.pending, t)
	if r.queue == nil {
		if len(r.pending) < 2 {
			return nil
		}
		if err := r.start(); err != nil {
			return err
		}
		r.enqueue(r.pending[0])
	}
	r.enqueue(t)
	return nil
}

func (r *reader) enqueue(t *task) {
	t.done = make(chan struct{})
	r.queue <- t
}

func (r *reader) start() (err error) {
	r.queue = make(chan *task, chunksPerWorker*r.workers)
	for range r.workers - 1 {
		lane, err := newLane(r.graph, r.source)
		if err != nil {
			return err
		}
		r.running.Go(func() {
			for t := range r.queue {
				r.work(lane, t)
			}
		})
	}
	r.own, err = newLane(r.graph, r.source)
	return err
}

func (r *reader) work(l *lane, t *task) {
	if !r.abandoned.Load() {
		t.events, t.err = l.process(t.chunk)
	}
	close(t.done)
}

// await works on the tasks that nobody has started, until t is done.
func (r *reader) await(t *task) {
	for {
		select {
		case <-t.done:
			return
		default:
		}
		select {
		case <-t.done:
		case next := <-r.queue:
			r.work(r.own, next)
		}
	}
}

// consume pushes the oldest chunk's rows through the graph.
func (r *reader) consume() error {
	t := r.pending[0]
	r.pending[0], r.pending = nil, r.pending[1:]
	defer t.chunk.Release()
	var err error
	if t.done == nil {
		err = r.source.decode(t.chunk, r.reject, r.emitDirectly)
	} else {
		r.await(t)
		err = r.replay(t)
	}
	if err != nil {
		return err
	}
	if r.oneOff {
		if r.refreshDemand(); !r.source.wanted() {
			return operator.ErrEnough
		}
	}
	return r.ctx.Err()
}

func (r *reader) emitDirectly(scan *node, rows *batch.Batch) error {
	scan.rowsIn += int64(rows.N)
	if err := scan.absorb(scan.emit(rows)); err != nil {
		return err
	}
	if !r.source.wanted() {
		return operator.ErrEnough
	}
	return nil
}

func (r *reader) replay(t *task) error {
	for _, e := range t.events {
		if err := e.replay(r.graph); err != nil {
			return err
		}
	}
	// A row that fails after a LIMIT is met is one that was never needed.
	if r.refreshDemand(); !r.source.wanted() {
		return operator.ErrEnough
	}
	return t.err
}

// close stops the workers, and releases the chunks that were not consumed.
func (r *reader) close() {
	if r.queue != nil {
		r.abandoned.Store(true)
		close(r.queue)
		r.running.Wait()
	}
	for _, t := range r.pending {
		t.chunk.Release()
	}
}
