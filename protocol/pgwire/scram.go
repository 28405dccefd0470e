package pgwire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	// boundMechanism also proves that both ends see the same TLS certificate.
	boundMechanism = "SCRAM-SHA-256-PLUS"

	// A made-up verifier looks like those of PostgreSQL and of the catalog.
	decoyIterations = 4096
	decoySaltSize   = 16
)

// authenticator holds what SCRAM needs beyond a user's verifier.
type authenticator struct {
	// binding is the zero value unless every client sees the same certificate.
	binding  scram.ChannelBinding
	decoyKey []byte
}

func newAuthenticator(config *tls.Config) *authenticator {
	a := &authenticator{decoyKey: []byte(rand.Text())}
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

// credentials decodes SCRAM-SHA-256$iterations:salt$stored:server. For anything
// else it makes up ones that no password matches, with a steady salt, so that
// a client cannot tell an unknown user from a wrong password.
func (a *authenticator) credentials(user, verifier string) scram.StoredCredentials {
	if parts := strings.FieldsFunc(verifier, func(r rune) bool { return r == '$' || r == ':' }); len(parts) == 5 && parts[0] == plainMechanism {
		iterations, countErr := strconv.Atoi(parts[1])
		salt, saltErr := base64.StdEncoding.DecodeString(parts[2])
		stored, storedErr := base64.StdEncoding.DecodeString(parts[3])
		server, serverErr := base64.StdEncoding.DecodeString(parts[4])
		if errors.Join(countErr, saltErr, storedErr, serverErr) == nil {
			return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(salt), Iters: iterations}, StoredKey: stored, ServerKey: server}
		}
	}
	mac := hmac.New(sha256.New, a.decoyKey)
	mac.Write([]byte(user))
	key := sha256.Sum256([]byte(rand.Text()))
	factors := scram.KeyFactors{Salt: string(mac.Sum(nil)[:decoySaltSize]), Iters: decoyIterations}
	return scram.StoredCredentials{KeyFactors: factors, StoredKey: key[:], ServerKey: key[:]}
}

func (c *conn) authenticate(user, verifier string) error {
	auth := c.server.auth
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return auth.credentials(user, verifier), nil })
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
