package pgwire

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/exec/engine"
)

// patience is how long a test waits for the server. Only a failing one waits that long.
const patience = 20 * time.Second

var quiet = slog.New(slog.DiscardHandler)

func openEngine(t testing.TB, password string) *engine.Engine {
	t.Helper()
	e, err := engine.Open(context.Background(), engine.Config{DataDir: t.TempDir(), Password: password, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e
}

// testServer is a server on a free loopback port.
type testServer struct {
	*Server
	t       testing.TB
	address string
}

func serve(t testing.TB, e Engine, config Config) *testServer {
	t.Helper()
	config.Logger = quiet
	s := NewServer(e, config)
	listener, err := s.Listen("127.0.0.1:0")
	require.NoError(t, err)
	done := make(chan error)
	go func() { done <- s.Serve(listener) }()
	t.Cleanup(func() {
		s.Close()
		require.NoError(t, <-done)
	})
	return &testServer{s, t, listener.Addr().String()}
}

func startServer(t testing.TB) *testServer { return serve(t, openEngine(t, ""), Config{}) }

// client speaks the protocol message by message.
type client struct {
	t        testing.TB
	socket   net.Conn
	frontend *pgproto3.Frontend
	key      pgproto3.BackendKeyData
}

func (s *testServer) dial() *client {
	s.t.Helper()
	socket, err := net.Dial("tcp", s.address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = socket.Close() })
	require.NoError(s.t, socket.SetDeadline(time.Now().Add(patience)))
	return &client{t: s.t, socket: socket, frontend: pgproto3.NewFrontend(socket, socket)}
}

func startup(version uint32, more ...string) *pgproto3.StartupMessage {
	params := map[string]string{"user": "freshet", "database": "freshet"}
	for i := 0; i < len(more); i += 2 {
		params[more[i]] = more[i+1]
	}
	return &pgproto3.StartupMessage{ProtocolVersion: version, Parameters: params}
}

func (s *testServer) login() *client {
	s.t.Helper()
	c := s.dial()
	c.send(startup(pgproto3.ProtocolVersion30))
	c.skipTo("ready I")
	return c
}

func (c *client) send(messages ...pgproto3.FrontendMessage) {
	c.t.Helper()
	for _, message := range messages {
		c.frontend.Send(message)
	}
	require.NoError(c.t, c.frontend.Flush())
}

func (c *client) write(raw string) {
	c.t.Helper()
	_, err := c.socket.Write([]byte(raw))
	require.NoError(c.t, err)
}

// next describes the next message in a few words, or returns "closed".
func (c *client) next() string {
	c.t.Helper()
	message, err := c.frontend.Receive()
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() {
		c.t.Fatal(err)
	}
	switch m := message.(type) {
	case nil:
		return "closed"
	case *pgproto3.BackendKeyData:
		c.key = *m
		return fmt.Sprintf("key of %d", len(m.SecretKey))
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		if m.Position > 0 {
			return fmt.Sprintf("%s %s at %d", m.Severity, m.Code, m.Position)
		}
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("params ", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		text := "columns"
		for _, f := range m.Fields {
			text += fmt.Sprintf(" %s:%d:%d", f.Name, f.DataTypeOID, f.Format)
		}
		return text
	case *pgproto3.DataRow:
		return fmt.Sprintf("row %q", m.Values)
	case *pgproto3.CopyData:
		return fmt.Sprintf("data %q", m.Data)
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprint("offer 3.", m.NewestMinorProtocol&0xffff, m.UnrecognizedOptions)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

func (c *client) expect(want ...string) {
	c.t.Helper()
	for i, message := range want {
		if got := c.next(); got != message {
			c.t.Fatalf("message %d of %q is %s", i+1, want, got)
		}
	}
}

func (c *client) skipTo(want string) {
	c.t.Helper()
	for got := c.next(); got != want; got = c.next() {
		if got == "closed" || strings.HasPrefix(got, "ERROR") {
			c.t.Fatalf("got %s before %s", got, want)
		}
	}
}

func (c *client) query(sql string, want ...string) {
	c.t.Helper()
	c.send(&pgproto3.Query{String: sql})
	c.expect(want...)
}

// run runs SQL that must succeed and leave no transaction open.
func (c *client) run(sql string) {
	c.t.Helper()
	c.query(sql)
	c.skipTo("ready I")
}

// pipeline returns the messages that run statements through the unnamed portal.
func pipeline(statements ...string) (messages []pgproto3.FrontendMessage) {
	for _, sql := range statements {
		messages = append(messages, &pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{})
	}
	return append(messages, &pgproto3.Sync{})
}
