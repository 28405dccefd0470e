package clients

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

const password = "correct-horse"

// fixture is a server with TLS, a password, and the objects of testdata/setup.sql and docs/clients.md.
type fixture struct {
	t     *testing.T
	admin *harness.Client
	// url and jdbcURL make a driver verify the server's certificate.
	url, jdbcURL string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	certificate, key := writeCertificate(t)
	server := harness.New(t, "--password", password, "--tls-cert", certificate, "--tls-key", key)
	server.Password = password
	server.Start()
	verified := server.Address + "/freshet?sslmode=verify-full&sslrootcert=" + url.QueryEscape(certificate)
	f := &fixture{
		t:       t,
		admin:   server.Connect(),
		url:     "postgres://freshet:" + password + "@" + verified,
		jdbcURL: "jdbc:postgresql://" + verified + "&user=freshet&password=" + password,
	}
	f.admin.Exec(string(harness.Must(os.ReadFile("testdata/setup.sql"))(t)))
	f.admin.Exec(harness.Examples(t, "docs/clients.md")[0].SQL)
	return f
}

func writeCertificate(t *testing.T) (certificatePath, keyPath string) {
	key := harness.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: "127.0.0.1"},
		IPAddresses:  []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:     []string{"localhost"},
		NotBefore:    time.Now().Add(-time.Hour),
		NotAfter:     time.Now().Add(time.Hour),
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "server.pem")
		harness.Check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", harness.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)),
		write("PRIVATE KEY", harness.Must(x509.MarshalPKCS8PrivateKey(key))(t))
}

// aim tells a program where the server is.
func (f *fixture) aim(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Env, "DATABASE_URL="+f.url, "JDBC_URL="+f.jdbcURL)
	return cmd
}

// run runs a program that must succeed, and returns its output.
func (f *fixture) run(cmd *exec.Cmd) string {
	f.t.Helper()
	process := harness.Spawn(f.t, f.aim(cmd))
	if code := process.Wait(); code != 0 {
		f.t.Fatalf("%s exited with %d:\n%s%s", cmd.Path, code, process.Stdout(), process.Stderr())
	}
	return process.Stdout()
}

// checkRoundTrip checks that rows 11 and 12 of samples are copies of rows 1 and 2, and removes them.
func (f *fixture) checkRoundTrip() {
	f.t.Helper()
	var copies []string
	for _, row := range f.admin.Rows("SELECT * FROM samples WHERE id < 10 ORDER BY id") {
		copies = append(copies, "1"+row)
	}
	f.admin.Expect("SELECT * FROM samples WHERE id > 10 ORDER BY id", copies...)
	f.admin.Exec("DELETE FROM samples WHERE id > 10")
}

// insertSample is an INSERT of a whole row of samples from parameters.
func insertSample(columns int) string {
	var params []string
	for i := range columns {
		params = append(params, "$"+strconv.Itoa(i+1))
	}
	return "INSERT INTO samples VALUES (" + strings.Join(params, ", ") + ")"
}
