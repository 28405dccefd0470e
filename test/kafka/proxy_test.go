package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

// proxy passes requests on to the broker. It counts each client's, and can hold one of them or its answer.
type proxy struct {
	address  string
	listener services.KafkaListener

	mu       sync.Mutex
	requests map[string]int
	// answered counts the bytes sent to each client.
	answered map[string]int
	traps    map[string]*trap
}

// step is a point in a conversation with the broker.
type step struct {
	name string
	key  kmsg.Key
	// holding is text that the request must hold.
	holding string
	// answered lets the broker act on the request, and holds its answer.
	answered bool
}

type trap struct {
	step
	sprung, released chan struct{}
}

func startProxy(t *testing.T) *proxy {
	listener := harness.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{
		address:  listener.Addr().String(),
		listener: services.KafkaListener{Name: "PROXIED", Protocol: "PLAINTEXT", Port: services.FreePort(t), Advertised: listener.Addr().(*net.TCPAddr).Port},
		requests: map[string]int{}, answered: map[string]int{}, traps: map[string]*trap{},
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

// serve takes one request at a time, as a broker does.
func (p *proxy) serve(client net.Conn) {
	defer func() { _ = client.Close() }()
	upstream, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", p.listener.Port))
	if err != nil {
		return
	}
	defer func() { _ = upstream.Close() }()
	for request := readFrame(client); request != nil; request = readFrame(client) {
		caught := p.inspect(request)
		caught.hold(false)
		_, _ = upstream.Write(request) // a failure shows in the read
		answer := readFrame(upstream)
		p.mu.Lock()
		p.answered[clientOf(request)] += len(answer)
		p.mu.Unlock()
		caught.hold(true)
		if _, err := client.Write(answer); err != nil || answer == nil {
			return
		}
	}
}

// readFrame returns a message with its length in front, or nil.
func readFrame(conn net.Conn) []byte {
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, conn, 4); err != nil {
		return nil
	}
	if _, err := io.CopyN(&frame, conn, int64(binary.BigEndian.Uint32(frame.Bytes()))); err != nil {
		return nil
	}
	return frame.Bytes()
}

// clientOf reads a request's header: length, key, version, correlation ID and client ID.
func clientOf(request []byte) string {
	return string(request[14:][:binary.BigEndian.Uint16(request[12:])])
}

func (p *proxy) inspect(request []byte) *trap {
	key, client := kmsg.Key(binary.BigEndian.Uint16(request[4:])), clientOf(request)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests[client]++
	t := p.traps[client]
	if t == nil || t.key != key || !bytes.Contains(request, []byte(t.holding)) {
		return nil
	}
	delete(p.traps, client)
	return t
}

func (t *trap) hold(answered bool) {
	if t != nil && t.answered == answered {
		close(t.sprung)
		<-t.released
	}
}

func (f *fixture) requestsSoFar() int {
	f.proxy.mu.Lock()
	defer f.proxy.mu.Unlock()
	return f.proxy.requests[f.clientID]
}

func (f *fixture) bytesSoFar() int {
	f.proxy.mu.Lock()
	defer f.proxy.mu.Unlock()
	return f.proxy.answered[f.clientID]
}

// stopAt calls provoke, and returns once the server has reached a step. What is held there goes on at release.
func (f *fixture) stopAt(s step, provoke func()) (release func()) {
	f.Helper()
	t := &trap{s, make(chan struct{}), make(chan struct{})}
	release = sync.OnceFunc(func() { close(t.released) })
	f.Cleanup(release)
	f.proxy.mu.Lock()
	f.proxy.traps[f.clientID] = t
	f.proxy.mu.Unlock()
	provoke()
	select {
	case <-t.sprung:
	case <-time.After(harness.Patience):
		f.Fatalf("the server never reached the step %q\n%s", s.name, f.server.Stderr())
	}
	return release
}
