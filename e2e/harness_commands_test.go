package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
)

type outcome struct {
	stdout, stderr string
	code           int
}

func (o outcome) String() string { return o.stdout + o.stderr }

// command prepares a program to run as user in the work tree.
func (s *scenario) command(user *testbed.User, program string, args ...string) *exec.Cmd {
	cmd := user.Command(program, args...)
	cmd.Dir, cmd.Env = s.repo.Dir, append(cmd.Env, s.env...)
	for i, arg := range cmd.Args {
		cmd.Args[i] = s.expand(arg)
	}
	return cmd
}

// try runs cmd to its end, whatever its exit code.
func (s *scenario) try(cmd *exec.Cmd) outcome {
	s.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	s.check(cmd.Start())
	// SIGQUIT makes a Go program that hangs show where.
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) }).Stop()
	_ = cmd.Wait() // the exit code tells
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s *scenario) expect(code int, cmd *exec.Cmd) outcome {
	s.Helper()
	result := s.try(cmd)
	if result.code != code {
		s.Fatalf("%s: exit code %d, want %d\n%s", cmd, result.code, code, result)
	}
	return result
}

// kedge runs a command that must succeed and returns its standard output. --repo defaults to the work tree.
func (s *scenario) kedge(args ...string) string {
	s.Helper()
	return s.expect(0, s.command(s.user, binary, args...)).stdout
}

// kedgeExits runs a command that must exit with code and returns both of its outputs.
func (s *scenario) kedgeExits(code int, args ...string) string {
	s.Helper()
	return s.expect(code, s.command(s.user, binary, args...)).String()
}

// kedgeJSON decodes the result of a command that must succeed.
func (s *scenario) kedgeJSON(into any, args ...string) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.kedge(append(args, "-o", "json")...)), into))
}

// tool prepares kubectl, helm or helm3 to run as the administrator in the scenario's namespace.
func (s *scenario) tool(name string, args ...string) *exec.Cmd {
	return s.command(controlPlane.Admin, tools.Must(s, name), append([]string{"--namespace", s.ns}, args...)...)
}

func (s *scenario) kubectl(args ...string) string {
	s.Helper()
	return s.expect(0, s.tool("kubectl", args...)).stdout
}

// apply is kubectl apply of a YAML stream, with further flags if given.
func (s *scenario) apply(objects string, flags ...string) {
	s.Helper()
	cmd := s.tool("kubectl", append([]string{"apply", "--filename=-"}, flags...)...)
	cmd.Stdin = strings.NewReader(s.expand(gittest.Dedent(objects)))
	s.expect(0, cmd)
}

func (s *scenario) helm(args ...string) string {
	s.Helper()
	return s.expect(0, s.tool("helm", args...)).stdout
}

// agent is a running kedge run. It is killed when its test ends.
type agent struct {
	*testbed.Process
	user *testbed.User
}

// startAgent starts "kedge run args…" as a new user, on the Git server unless args hold "--repo".
// It polls at the default interval: scenario.push tells it of commits.
func (s *scenario) startAgent(args ...string) *agent {
	s.Helper()
	if !slices.Contains(args, "--repo") {
		args = append(args, "--repo", s.repo.URL)
	}
	user := s.newUser(fmt.Sprint("agent", len(s.agents)))
	return s.spawnAgent(user, s.command(user, binary, append([]string{"run"}, args...)...))
}

// spawnAgent is startAgent for any command line and user. With an earlier agent's user, it finds that one's cache.
func (s *scenario) spawnAgent(user *testbed.User, cmd *exec.Cmd) *agent {
	s.Helper()
	process, err := testbed.Spawn(cmd, filepath.Join(s.TempDir(), "log"))
	s.check(err)
	s.Cleanup(func() {
		process.Kill()
		if s.Failed() {
			s.Logf("log of %s:\n%s", user.Name, process.Log())
		}
	})
	s.agents = append(s.agents, &agent{process, user})
	return s.agents[len(s.agents)-1]
}

func (a *agent) hup() { a.Signal(syscall.SIGHUP) }

// stop sends SIGTERM and returns the exit code.
func (a *agent) stop() int {
	a.Signal(syscall.SIGTERM)
	defer time.AfterFunc(patience, func() { a.Signal(syscall.SIGQUIT) }).Stop()
	return a.Wait()
}

func (s *scenario) awaitLog(a *agent, text string) {
	s.Helper()
	s.eventually("the agent logs "+text, func() bool {
		running, found := a.Running(), strings.Contains(a.Log(), s.expand(text))
		if !running && !found {
			s.Fatalf("the agent ended without logging %q", text)
		}
		return found
	})
}

// freeAddress returns a loopback address for a server to listen on.
func (s *scenario) freeAddress() string {
	ports, err := testbed.FreePorts(1)
	s.check(err)
	return fmt.Sprintf("127.0.0.1:%d", ports[0])
}
