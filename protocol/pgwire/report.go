package pgwire

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func (c *conn) report(severity string, err *sqlerr.Error) {
	c.send(c.response(severity, err))
}

func (c *conn) response(severity string, err *sqlerr.Error) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(err.Code),
		Message:             printable(err.Message),
		Detail:              printable(err.Detail),
		Hint:                printable(err.Hint),
		Where:               printable(err.Where),
		Position:            characterPosition(c.text, err.Position),
	}
}

// printable makes text that quotes bad input safe to send: a NUL would end its field.
func printable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// characterPosition converts a position in bytes to the characters that clients count.
func characterPosition(text string, position int) int32 {
	if position < 1 || position > len(text)+1 {
		return 0
	}
	return int32(utf8.RuneCountInString(text[:position-1]) + 1)
}

// noticeQueue carries notices from any goroutine to the connection's.
type noticeQueue struct {
	mu      sync.Mutex
	waiting []sqlerr.Notice
}

func (q *noticeQueue) add(notice sqlerr.Notice) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, notice)
}

func (q *noticeQueue) take() (notices []sqlerr.Notice) {
	q.mu.Lock()
	defer q.mu.Unlock()
	notices, q.waiting = q.waiting, nil
	return notices
}

func (c *conn) sendNotices() {
	for _, notice := range c.notices.take() {
		c.send((*pgproto3.NoticeResponse)(c.response(string(notice.Severity), notice.Error)))
	}
}
