// Package harness runs the real freshet binary for tests, each server on a free
// loopback port and in a temporary folder of its own.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// binaryVariable names a binary to test in place of a fresh build, such as one built with -race.
const binaryVariable = "FRESHET_TEST_BINARY"

// Must returns a function that fails the test on err and otherwise returns v:
//
//	data := harness.Must(os.ReadFile(path))(t)
func Must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return v
	}
}

// Check fails the test on err.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var findRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Root returns the repository's top folder.
func Root(t testing.TB) string { return Must(findRoot())(t) }

var buildBinary = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	if err := touchSources(root); err != nil {
		return "", err
	}
	if path := os.Getenv(binaryVariable); path != "" {
		return path, nil
	}
	path := filepath.Join(root, "bin", "freshet")
	return path, Exclusively(path+".lock", func() error {
		build := exec.Command("go", "build", "-o", path, "./cmd/freshet")
		build.Dir = root
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building the server: %w\n%s", err, out)
		}
		return nil
	})
})

// Binary returns the path of the freshet binary, which it builds once for each test process.
func Binary(t testing.TB) string { return Must(buildBinary())(t) }

// touchSources lists the server's source folders. "go test" notes what a test
// reads, so it will not reuse a result once the server has changed.
func touchSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && filepath.Dir(path) == root {
			if name := entry.Name(); name[0] == '.' || name == "bin" || name == "test" {
				return fs.SkipDir
			}
		}
		return err
	})
}

// Exclusively runs work while it holds a lock file, since "go test" runs packages at the same time.
func Exclusively(lockPath string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(lockPath)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return work()
}
