package services

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the first of these programs that the machine has. If it
// has none the test is skipped, or in CI fails.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lacking(t, names[0])
	return ""
}

func lacking(t testing.TB, what string) {
	t.Helper()
	end := t.Skipf
	if os.Getenv("CI") != "" {
		end = t.Fatalf
	}
	end(`this test needs %s; "make tools" installs it, or says how to`, what)
}
