package pgwire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"math/big"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
)

func TestNegotiatesTheVersion(t *testing.T) {
	s := startServer(t)
	for _, c := range []struct {
		startup *pgproto3.StartupMessage
		want    []string
	}{
		{startup(3 << 16), []string{"AuthenticationOk", "key of 4"}},
		{startup(3<<16 | 2), []string{"AuthenticationOk", "key of 32"}},
		{startup(3<<16 | 9999), []string{"offer 3.2 []", "AuthenticationOk", "key of 32"}},
		{startup(3<<16, "_pq_.x", "1"), []string{"offer 3.0 [_pq_.x]", "AuthenticationOk", "key of 4"}},
		{startup(2 << 16), []string{"FATAL 0A000", "closed"}},
		{startup(3<<16, "replication", "database"), []string{"FATAL 0A000", "closed"}},
		{startup(3<<16, "user", ""), []string{"FATAL 28000", "closed"}},
		{startup(3<<16, "database", "other"), []string{"AuthenticationOk", "FATAL 3D000", "closed"}},
	} {
		client := s.dial()
		client.send(c.startup)
		client.expect(c.want...)
	}
}

func TestDeclinesEncryptionThatItLacks(t *testing.T) {
	c := startServer(t).dial()
	for _, request := range []pgproto3.FrontendMessage{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
		c.send(request)
		answer := make([]byte, 1)
		if _, err := io.ReadFull(c.socket, answer); err != nil || answer[0] != 'N' {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
	c.send(startup(pgproto3.ProtocolVersion30))
	c.skipTo("ready I")
}

func TestRefusesBadGreetings(t *testing.T) {
	s := serve(t, openEngine(t, ""), Config{TLS: selfSigned(t)})
	c := s.dial()
	c.write("GET ")
	c.expect("FATAL 08P01", "closed")

	c = s.dial()
	c.send(&pgproto3.SSLRequest{}, startup(pgproto3.ProtocolVersion30))
	c.expect("FATAL 08P01", "closed")
}

func TestLoginTimeout(t *testing.T) {
	serve(t, openEngine(t, ""), Config{LoginTimeout: time.Millisecond}).dial().expect("FATAL 57014", "closed")
}

func selfSigned(t *testing.T) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
}

func TestPasswordsAndTLS(t *testing.T) {
	e := openEngine(t, "right")
	optional, required := serve(t, e, Config{TLS: selfSigned(t)}), serve(t, e, Config{TLS: selfSigned(t), RequireTLS: true})
	for _, c := range []struct {
		server              *testServer
		login, params, want string
	}{
		{optional, "freshet:right", "sslmode=disable", ""},
		{optional, "freshet:wrong", "sslmode=disable", "28P01"},
		{optional, "nobody:right", "sslmode=disable", "28P01"},
		{required, "freshet:right", "sslmode=disable", "28000"},
		{required, "freshet:right", "sslmode=require&channel_binding=disable", ""},
		{required, "freshet:right", "sslmode=require&channel_binding=require", ""},
		{required, "freshet:wrong", "sslmode=require&channel_binding=require", "28P01"},
	} {
		conn, err := pgconn.Connect(t.Context(), "postgres://"+c.login+"@"+c.server.address+"/freshet?"+c.params)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == c.want {
			continue
		}
		if err != nil || c.want != "" {
			t.Fatalf("%s with %s: got %v, want %q", c.login, c.params, err, c.want)
		}
		require.NoError(t, conn.Ping(t.Context()))
		require.NoError(t, conn.Close(t.Context()))
	}
}
