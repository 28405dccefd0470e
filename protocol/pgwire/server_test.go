package pgwire

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/exec/engine"
)

func (s *testServer) awaitSessions(want int) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); len(s.seats) != want; runtime.Gosched() {
		if time.Now().After(deadline) {
			s.t.Fatalf("there are %d sessions, want %d", len(s.seats), want)
		}
	}
}

// subscriber returns a client that waits for the changes of an empty table t.
func (s *testServer) subscriber() *client {
	c := s.login()
	c.run("CREATE TABLE IF NOT EXISTS t (a int)")
	c.query("COPY (SUBSCRIBE t) TO STDOUT", "CopyOutResponse")
	return c
}

func (s *testServer) requestCancel(id uint32, key []byte) {
	c := s.dial()
	c.send(&pgproto3.CancelRequest{ProcessID: id, SecretKey: key})
	c.expect("closed")
}

func TestCancelNeedsTheKey(t *testing.T) {
	s := startServer(t)
	c := s.subscriber()
	s.requestCancel(c.key.ProcessID, append(c.key.SecretKey, 0))
	s.login().run("INSERT INTO t VALUES (7)")
	if got := c.next(); !strings.HasSuffix(got, `insert\t7\n"`) {
		t.Fatalf("got %s, want the new row", got)
	}
	s.requestCancel(c.key.ProcessID, c.key.SecretKey)
	c.expect("ERROR 57014", "ready I")
	c.run("SELECT")
}

func TestAVanishedSubscriberEndsItsSession(t *testing.T) {
	s := startServer(t)
	c := s.subscriber()
	c.send(&pgproto3.Terminate{})
	require.NoError(t, c.socket.Close())
	s.awaitSessions(0)
}

func TestMessagesSentDuringALongStatementAreKept(t *testing.T) {
	c := startServer(t).login()
	c.query(fmt.Sprintf("SELECT FROM pg_sleep(%g)", 1.5*watchDelay.Seconds()))
	c.query("SELECT 2 AS a")
	c.skipTo("ready I")
	c.expect("columns a:23:0", `row ["2"]`, "SELECT 1", "ready I")
	c.run("SELECT")
}

func TestTerminate(t *testing.T) {
	s := startServer(t)
	victim, idle, waiting := s.login(), s.login(), s.subscriber()
	idle.run(fmt.Sprintf("SELECT pg_terminate_backend(%d)", victim.key.ProcessID))
	victim.expect("FATAL 57P01", "closed")
	s.Close()
	idle.expect("FATAL 57P01", "closed")
	waiting.expect("FATAL 57P01", "closed")
}

func TestConnectionLimit(t *testing.T) {
	s := serve(t, openEngine(t, ""), Config{MaxConnections: 2})
	first, _ := s.subscriber(), s.login()
	extra := s.dial()
	extra.send(startup(pgproto3.ProtocolVersion30))
	extra.expect("FATAL 53300", "closed")

	s.requestCancel(first.key.ProcessID, first.key.SecretKey)
	first.expect("ERROR 57014", "ready I")
	require.NoError(t, first.socket.Close())
	s.awaitSessions(1)
	s.login()
}

// remoteListener only claims to be beyond loopback; it has no socket.
type remoteListener struct{}

func (remoteListener) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (remoteListener) Close() error              { return nil }
func (remoteListener) Addr() net.Addr            { return &net.TCPAddr{Port: 7432} }

func TestListensBeyondLoopbackOnlyWithAPassword(t *testing.T) {
	for password, want := range map[string]string{"": "refusing to listen", "secret": net.ErrClosed.Error()} {
		err := NewServer(openEngine(t, password), Config{}).Serve(remoteListener{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("password %q: got %v, want %q", password, err, want)
		}
	}
}

// pipe runs the message loop of a logged-in session over a pipe, and returns the client's end.
func pipe(t *testing.T, e *engine.Engine, wrap func(session) session) (client net.Conn, done <-chan struct{}) {
	client, socket := net.Pipe()
	c := newConn(NewServer(e, Config{MaxMessageSize: 1 << 16}), socket)
	s, err := e.Connect(engine.Client{User: "freshet", Database: "freshet", Notice: c.notices.add, Terminate: func() { c.end(errTerminated) }})
	require.NoError(t, err)
	c.session = wrap(s)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer func() { _ = socket.Close() }()
		defer s.Close()
		_ = c.loop()
	}()
	t.Cleanup(func() {
		_ = client.Close()
		c.end(io.EOF)
		<-ended
	})
	return client, ended
}

// panicking is a session with a bug in one statement.
type panicking struct{ session }

func (s panicking) Parse(text string) ([]engine.Statement, error) {
	if text == "bug" {
		panic("a bug")
	}
	return s.session.Parse(text)
}

func TestAPanicEndsOneStatement(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(quiet)
	socket, _ := pipe(t, openEngine(t, ""), func(s session) session { return panicking{s} })
	c := &client{t: t, socket: socket, frontend: pgproto3.NewFrontend(socket, socket)}
	c.skipTo("ready I")
	c.query("bug", "ERROR XX000", "ready I")
	c.run("SELECT")
}

// FuzzMessages checks that whatever a client sends, the replies are well formed
// and report no internal error, and that the loop ends when the client leaves.
func FuzzMessages(f *testing.F) {
	for _, messages := range [][]pgproto3.FrontendMessage{
		{&pgproto3.Query{String: "BEGIN; SELECT 1; ROLLBACK"}},
		{&pgproto3.Query{String: "COPY t FROM STDIN CSV"}, &pgproto3.CopyData{Data: []byte("1,\"{a}\"\n")}, &pgproto3.CopyDone{}},
		pipeline("COPY t TO STDOUT BINARY"),
		{
			&pgproto3.Parse{Name: "s", Query: "VALUES ($1), ($2)", ParameterOIDs: []uint32{1700}},
			&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0}, Parameters: [][]byte{make([]byte, 8), []byte("1")}},
			&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{}, &pgproto3.Close{ObjectType: 'P'}, &pgproto3.Sync{},
		},
	} {
		var input []byte
		for _, message := range messages {
			input, _ = message.Encode(input)
		}
		f.Add(input)
	}
	e := openEngine(f, "")
	serve(f, e, Config{}).login().run("CREATE TABLE t (a int, b text[])")
	f.Fuzz(func(t *testing.T, input []byte) {
		socket, done := pipe(t, e, func(s session) session { return s })
		go func() {
			_, _ = socket.Write(input)
			_, _ = socket.Write([]byte{0}) // Returns once the loop has read all of the input.
			_ = socket.Close()
		}()
		frontend := pgproto3.NewFrontend(socket, io.Discard)
		for {
			message, err := frontend.Receive()
			if err == io.ErrClosedPipe || err == io.ErrUnexpectedEOF {
				break
			}
			require.NoError(t, err)
			if failure, ok := message.(*pgproto3.ErrorResponse); ok && failure.Code == "XX000" {
				t.Fatal(failure.Message)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		select {
		case <-done:
		case <-ctx.Done():
			t.Fatal("the loop outlived its client")
		}
	})
}
