// Package password reads the SCRAM verifiers that stand in for users' passwords.
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/xdg-go/scram"
)

// A made-up verifier looks like those of PostgreSQL and of the catalog.
const (
	decoyIterations = 4096
	decoySaltSize   = 16
)

var decoyKey = []byte(rand.Text())

// Credentials decodes SCRAM-SHA-256$iterations:salt$stored:server. For anything
// else it makes up ones that no password matches, with a steady salt, so that
// a client cannot tell an unknown user from a wrong password.
func Credentials(user, verifier string) scram.StoredCredentials {
	if parts := strings.FieldsFunc(verifier, func(r rune) bool { return r == '$' || r == ':' }); len(parts) == 5 && parts[0] == "SCRAM-SHA-256" {
		iterations, countErr := strconv.Atoi(parts[1])
		salt, saltErr := base64.StdEncoding.DecodeString(parts[2])
		stored, storedErr := base64.StdEncoding.DecodeString(parts[3])
		server, serverErr := base64.StdEncoding.DecodeString(parts[4])
		if errors.Join(countErr, saltErr, storedErr, serverErr) == nil {
			return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(salt), Iters: iterations}, StoredKey: stored, ServerKey: server}
		}
	}
	mac := hmac.New(sha256.New, decoyKey)
	mac.Write([]byte(user))
	key := sha256.Sum256([]byte(rand.Text()))
	factors := scram.KeyFactors{Salt: string(mac.Sum(nil)[:decoySaltSize]), Iters: decoyIterations}
	return scram.StoredCredentials{KeyFactors: factors, StoredKey: key[:], ServerKey: key[:]}
}

// Matches reports whether a verifier was made from this password.
func Matches(user, verifier, password string) bool {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// A password that SASLprep refuses is used as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return false
		}
	}
	want := Credentials(user, verifier)
	got, err := client.GetStoredCredentialsWithError(want.KeyFactors)
	return err == nil && hmac.Equal(got.StoredKey, want.StoredKey)
}
