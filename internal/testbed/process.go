package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Command is exec.Command for a child that ends with this process, however that ends (on Linux).
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = childAttributes()
	return cmd
}

// Process is a running child whose output goes to a file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// Spawn starts cmd and appends its standard output and error to logPath.
func Spawn(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState keeps the result
		close(p.done)
	}()
	return p, nil
}

// LogPath returns the file that Log reads.
func (p *Process) LogPath() string { return p.logPath }

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal does nothing once the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	p.Wait()
}

// Wait returns the exit code, or -1 if a signal ended the process.
func (p *Process) Wait() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Log returns all that the process has written so far.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Await polls until ready is true. It fails, with the end of the log, if the process or ctx ends first.
func (p *Process) Await(ctx context.Context, ready func() bool) error {
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		if !p.Running() {
			return false, fmt.Errorf("ended with code %d", p.Wait())
		}
		return ready(), nil
	})
	if err != nil {
		log := p.Log()
		return fmt.Errorf("%s: %w\n%s", p.cmd.Path, err, log[max(0, len(log)-3000):])
	}
	return nil
}

// FreePorts returns n different loopback ports that nothing listens on.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
