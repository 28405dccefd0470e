package ddl

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"

	"github.com/xdg-go/scram"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// The parameters of a verifier are PostgreSQL's.
const (
	scramIterations = 4096
	scramSaltBytes  = 16
)

var (
	scramVerifier = regexp.MustCompile(`^SCRAM-SHA-256\$\d{1,7}:([\w+/]+=*)\$[\w+/]{43}=:[\w+/]{43}=$`)
	md5Verifier   = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// makeVerifier returns what is stored in place of a password, with a random salt
// if none is given. A client may send the verifier itself, as psql's \password does.
func makeVerifier(password string, salt []byte) (string, error) {
	if password == "" || scramVerifier.MatchString(password) {
		return password, nil
	}
	if md5Verifier.MatchString(password) {
		return "", sqlerr.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	if salt == nil {
		salt = make([]byte, scramSaltBytes)
		_, _ = rand.Read(salt) // It never fails.
	}
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients use a password that SASLprep refuses as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return "", err
		}
	}
	keys, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: string(salt), Iters: scramIterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", scramIterations, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey)), err
}

func saltOf(verifier string) []byte {
	if parts := scramVerifier.FindStringSubmatch(verifier); parts != nil {
		if salt, err := base64.StdEncoding.DecodeString(parts[1]); err == nil {
			return salt
		}
	}
	return nil
}
