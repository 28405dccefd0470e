package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a running program that ends with its test at the latest.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

// Command prepares a program to run without the FRESHET_ and PG variables of
// whoever runs the tests, which could point it at their own server.
func Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "FRESHET_") || strings.HasPrefix(variable, "PG")
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	dieWithParent(cmd.SysProcAttr)
	return cmd
}

// Spawn starts cmd and collects its output.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	Check(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // Wait reports the exit code
	}()
	t.Cleanup(p.Kill)
	return p
}

// Output runs cmd to its end, however long that takes, and returns its standard output. It must succeed.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	p := Spawn(t, cmd)
	if <-p.exited; !cmd.ProcessState.Success() {
		t.Fatalf("%s: %s\n%s%s", cmd, cmd.ProcessState, p.Stdout(), p.Stderr())
	}
	return p.Stdout()
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Wait returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Signal(syscall.SIGQUIT) // a Go program prints its stacks
		<-p.exited
		p.t.Fatalf("%s did not end\n%s", p.cmd, p.Stderr())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Await waits until the standard output or error matches a pattern, and returns the match and its groups.
func (p *Process) Await(pattern string) (groups []string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Poll(func() bool {
		exited := p.Exited()
		groups = wanted.FindStringSubmatch(p.Stdout() + p.Stderr())
		return groups != nil || exited
	})
	if groups == nil {
		p.t.Fatalf("%s never printed %q\n%s%s", p.cmd, pattern, p.Stdout(), p.Stderr())
	}
	return groups
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
