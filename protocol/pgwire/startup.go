package pgwire

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

const (
	// maxLoginMessageSize limits the messages of a client that is not logged in.
	maxLoginMessageSize = 10_000

	// The codes that stand in place of a version in a connection's first messages.
	cancelCode = 1234<<16 | 5678
	tlsCode    = 1234<<16 | 5679
	gssCode    = 1234<<16 | 5680
)

// greet answers the requests that can precede the start-up message, and
// returns that. After a cancel request it returns io.EOF.
func (c *conn) greet() (*pgproto3.StartupMessage, error) {
	for asked := map[uint32]bool{}; ; {
		packet, err := c.readPacket()
		if err != nil {
			return nil, err
		}
		code := binary.BigEndian.Uint32(packet)
		switch {
		case code == cancelCode:
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				c.server.cancel(request.ProcessID, request.SecretKey)
			}
			return nil, io.EOF
		case (code == tlsCode || code == gssCode) && !asked[code] && !c.encrypted():
			asked[code] = true
			if err := c.answerEncryption(code == tlsCode && c.server.config.TLS != nil); err != nil {
				return nil, err
			}
		default:
			return c.negotiate(packet)
		}
	}
}

// readPacket reads a message that has no type.
func (c *conn) readPacket() ([]byte, error) {
	size, err := c.readSize()
	if err != nil {
		return nil, err
	}
	if size < 4 || size > maxLoginMessageSize {
		return nil, c.violation("invalid length of startup packet")
	}
	return c.readBody(size)
}

func (c *conn) encrypted() bool {
	_, ok := c.socket.(*tls.Conn)
	return ok
}

func (c *conn) answerEncryption(agree bool) error {
	if !agree {
		c.out = append(c.out, 'N')
		return c.flush()
	}
	if c.in.Buffered() > 0 {
		return c.violation("received unencrypted data after SSL request")
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	secure := tls.Server(c.socket, c.server.config.TLS)
	c.use(secure)
	return secure.Handshake()
}

// negotiate decodes a start-up message, and tells a client that asks for more
// than 3.2, or for extensions, what it gets instead.
func (c *conn) negotiate(packet []byte) (*pgproto3.StartupMessage, error) {
	asked := binary.BigEndian.Uint32(packet)
	if asked>>16 != 3 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.2", asked>>16, asked&0xffff)
	}
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30) // The decoder refuses versions that it does not know.
	startup := &pgproto3.StartupMessage{}
	if err := startup.Decode(packet); err != nil {
		return nil, c.violation("invalid startup packet layout")
	}
	startup.ProtocolVersion = min(asked, pgproto3.ProtocolVersion32)
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if err := types.CheckText([]byte(name + " " + startup.Parameters[name])); err != nil {
			return nil, err
		}
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if asked > startup.ProtocolVersion || extensions != nil {
		// Despite the field's name, PostgreSQL sends the whole version and libpq expects that.
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: startup.ProtocolVersion, UnrecognizedOptions: extensions})
	}
	return startup, nil
}

// identify returns who the client is, once it has proved that.
func (c *conn) identify(params map[string]string) (engine.Client, error) {
	client := engine.Client{
		User:      params["user"],
		Database:  params["database"],
		Address:   c.socket.RemoteAddr().String(),
		Params:    params,
		Notice:    c.notices.add,
		Terminate: func() { c.end(errTerminated) },
	}
	replication := params["replication"]
	for _, name := range []string{"user", "database", "replication"} {
		delete(params, name)
	}
	verifier, required := c.server.engine.Verifier(client.User)
	switch {
	case client.User == "":
		return client, sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	case !slices.Contains([]string{"", "0", "false", "off", "no"}, replication):
		return client, sqlerr.Unsupported("a replication connection").WithHint("Use SUBSCRIBE to follow changes.")
	case c.server.config.RequireTLS && !c.encrypted():
		return client, sqlerr.New(sqlerr.InvalidAuthorization, "the server requires TLS").WithHint("Connect with sslmode=require or stricter.")
	case required:
		return client, c.authenticate(client.User, verifier)
	case !isLocal(c.socket.RemoteAddr()):
		return client, sqlerr.New(sqlerr.InvalidAuthorization, "the server has no password, so it accepts only local connections")
	}
	return client, nil
}

// newCancelKey returns a key as long as the version of the protocol allows.
func newCancelKey(version uint32) []byte {
	key := make([]byte, 4)
	if version >= pgproto3.ProtocolVersion32 {
		key = make([]byte, 32)
	}
	_, _ = rand.Read(key) // It never fails.
	return key
}
