package postgrescdc

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
)

// progress tells the server, and each waiting FLUSH, how far the stream has come. Any goroutine may use it.
type progress struct {
	// conn is only written here, and only read by the follower.
	conn    *pgconn.PgConn
	writing sync.Mutex

	mu sync.Mutex
	// The stream has every change before reached. It would start again from durable.
	reached, durable lsn
	// waiting is in the order of arrival, which is that of the log.
	waiting []waiter
}

type waiter struct {
	until lsn
	done  func()
}

func (p *progress) advance(reached, durable lsn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reached, p.durable = reached, durable
	p.release()
}

func (p *progress) await(until lsn, done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = append(p.waiting, waiter{until, done})
	p.release()
}

func (p *progress) release() {
	for ; len(p.waiting) > 0 && p.waiting[0].until <= p.reached; p.waiting = p.waiting[1:] {
		p.waiting[0].done()
	}
}

// report lets the slot free the log before the durable position. With ask, the server answers with its own position.
func (p *progress) report(ask bool) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(p.reached), WALFlushPosition: pglogrepl.LSN(p.durable), ReplyRequested: ask}
	p.mu.Unlock()
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), p.conn, status)
}

// beat keeps the connection alive through a long transaction or a slow commit.
func (p *progress) beat(ctx context.Context) error {
	for tick := time.Tick(heartbeatTime); ; {
		if err := p.report(true); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		}
	}
}
