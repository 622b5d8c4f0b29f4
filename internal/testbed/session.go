package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Session is to a program what testing.T is to a test: it fails from any depth and cleans up.
type Session struct {
	// Context ends on Ctrl-C.
	Context context.Context
	// Cluster is nil in an offline session.
	Cluster *Cluster

	cleanups []func()
}

type sessionFailure struct{ error }

// WithSession calls use with a fresh control plane, and returns what made the session fail.
func WithSession(use func(*Session)) error {
	return WithOfflineSession(func(s *Session) {
		var err error
		s.Cluster, err = Start(s.Context)
		s.Check(err)
		s.Cleanup(s.Cluster.Stop)
		use(s)
	})
}

// WithOfflineSession is WithSession without a control plane.
func WithOfflineSession(use func(*Session)) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s := &Session{Context: ctx}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		switch cause := recover().(type) {
		case nil:
		case sessionFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	use(s)
	return nil
}

// Fatalf ends the session. Only the goroutine of WithSession may call it.
func (s *Session) Fatalf(format string, args ...any) {
	if s.Context.Err() != nil {
		format, args = "interrupted", nil
	}
	panic(sessionFailure{fmt.Errorf(format, args...)})
}

// Check ends the session if there is an error.
func (s *Session) Check(err error) {
	if err != nil {
		s.Fatalf("%w", err)
	}
}

// Helper does nothing; it completes gittest.TB.
func (s *Session) Helper() {}

// Cleanup calls cleanup when the session ends, the last one first.
func (s *Session) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

// TempDir returns a new folder that goes with the session.
func (s *Session) TempDir() string {
	dir, err := os.MkdirTemp("", "kedge-session-")
	s.Check(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Output runs a command that must succeed and returns its standard output.
func (s *Session) Output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// Spawn starts a process that is killed when the session ends.
func (s *Session) Spawn(cmd *exec.Cmd) *Process {
	process, err := Spawn(cmd, s.TempDir()+"/log")
	s.Check(err)
	s.Cleanup(process.Kill)
	return process
}
