package sql

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-sql/freshet/sql/types"
	"github.com/freshet-sql/freshet/test/internal/harness"
)

// connection speaks the simple protocol message by message, to see notices and COPY as they come.
type connection struct{ *pgconn.PgConn }

func (c connection) send(messages ...pgproto3.FrontendMessage) error {
	if err := c.Conn().SetDeadline(time.Now().Add(harness.Patience)); err != nil {
		return err
	}
	for _, message := range messages {
		c.Frontend().Send(message)
	}
	return c.Frontend().Flush()
}

// receive reads one statement's answer, as the block's directives want it shown.
func (c connection) receive(b *block, copyData string) ([]string, error) {
	a := answer{block: b}
	for {
		message, err := c.Frontend().Receive()
		if err != nil {
			return nil, fmt.Errorf("%w, after %q", err, a.lines)
		}
		switch message.(type) {
		case *pgproto3.ReadyForQuery:
			return a.lines, nil
		case *pgproto3.CopyInResponse:
			if err := c.send(&pgproto3.CopyData{Data: []byte(copyData)}, &pgproto3.CopyDone{}); err != nil {
				return nil, err
			}
		default:
			a.add(message)
		}
	}
}

// answer turns messages into lines.
type answer struct {
	*block
	lines, rows []string
}

func (a *answer) add(message pgproto3.BackendMessage) {
	switch m := message.(type) {
	case *pgproto3.RowDescription:
		a.show("header", formatHeader(m))
	case *pgproto3.DataRow:
		a.rows = append(a.rows, harness.FormatRow(m.Values))
	case *pgproto3.CopyData:
		a.rows = append(a.rows, splitLines(string(m.Data))...)
	case *pgproto3.CommandComplete:
		if a.sortsRows() {
			slices.Sort(a.rows)
		}
		a.lines, a.rows = append(a.lines, a.rows...), nil
		a.show("tags", string(m.CommandTag))
	case *pgproto3.NoticeResponse:
		a.show("notices", report(m.Severity, (*pgproto3.ErrorResponse)(m))...)
	case *pgproto3.ErrorResponse:
		if a.has("code") {
			a.lines = append(a.lines, "ERROR "+m.Code)
		} else {
			a.lines = append(a.lines, report("ERROR "+m.Code, m)...)
		}
		a.show("position", fmt.Sprint("POSITION: ", m.Position))
	}
}

func (a *answer) show(directive string, lines ...string) {
	if a.has(directive) {
		a.lines = append(a.lines, lines...)
	}
}

func report(label string, m *pgproto3.ErrorResponse) (lines []string) {
	for _, part := range [][2]string{{label, m.Message}, {"DETAIL", m.Detail}, {"HINT", m.Hint}} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+harness.FormatRow([][]byte{[]byte(part[1])}))
		}
	}
	return lines
}

func formatHeader(m *pgproto3.RowDescription) string {
	var columns []string
	for _, field := range m.Fields {
		t, _ := types.ByOID(field.DataTypeOID)
		t.Mod = field.TypeModifier + 1
		columns = append(columns, fmt.Sprintf("%s %s", field.Name, t))
	}
	return strings.Join(columns, " | ")
}

// splitLines marks empty lines, which would end a block.
func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, harness.FormatRow([][]byte{[]byte(strings.TrimSuffix(line, "\n"))}))
	}
	return lines
}
