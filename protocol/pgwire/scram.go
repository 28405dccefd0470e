package pgwire

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/freshet-sql/freshet/protocol/internal/password"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	// boundMechanism also proves that both ends see the same TLS certificate.
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// authenticator holds what SCRAM needs beyond a user's verifier.
type authenticator struct {
	// binding is the zero value unless every client sees the same certificate.
	binding scram.ChannelBinding
}

func newAuthenticator(config *tls.Config) *authenticator {
	a := &authenticator{}
	if config == nil || len(config.Certificates) != 1 || config.GetCertificate != nil || config.GetConfigForClient != nil {
		return a
	}
	leaf, err := x509.ParseCertificate(config.Certificates[0].Certificate[0])
	if err != nil || leaf.SignatureAlgorithm == x509.PureEd25519 { // The binding has no hash for that algorithm.
		return a
	}
	if binding, err := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}}); err == nil {
		a.binding = binding
	}
	return a
}

func (c *conn) authenticate(user, verifier string) error {
	auth := c.server.auth
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return password.Credentials(user, verifier), nil })
	if err != nil {
		return err
	}
	mechanisms, conversation := []string{plainMechanism}, server.NewConversation()
	if c.encrypted() && auth.binding.IsSupported() {
		mechanisms, conversation = []string{boundMechanism, plainMechanism}, server.NewConversationWithChannelBinding(auth.binding)
	}

	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}, &first); err != nil {
		return err
	}
	bound := strings.HasPrefix(string(first.Data), "p=")
	if !slices.Contains(mechanisms, first.AuthMechanism) || bound != (first.AuthMechanism == boundMechanism) {
		return c.violation("client selected an invalid SASL authentication mechanism")
	}
	reply, err := conversation.Step(string(first.Data))
	if err != nil {
		return c.violation("malformed SCRAM message")
	}
	var final pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(reply)}, &final); err != nil {
		return err
	}
	if reply, err = conversation.Step(string(final.Data)); err != nil || !conversation.Valid() {
		c.server.config.Logger.Warn("password authentication failed", "user", user, "client", c.socket.RemoteAddr().String())
		return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, user)
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(reply)})
	return nil
}

func (c *conn) challenge(request pgproto3.BackendMessage, response pgproto3.FrontendMessage) error {
	c.send(request)
	if err := c.flush(); err != nil {
		return err
	}
	kind, body, err := c.receive(maxLoginMessageSize)
	if err != nil {
		return err
	}
	if kind != 'p' {
		return c.violation("expected SASL response, got message type %d", kind)
	}
	return decode(response, body)
}
