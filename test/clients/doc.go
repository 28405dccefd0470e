// Package clients tests the real binary with real PostgreSQL drivers, over TLS
// and with a password. The drivers that are not Go modules are installed under
// .cache on first use, and their programs are in testdata.
package clients
