package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
)

// workshop is where one suite runs: an empty repository, and a user with an empty home.
type workshop struct {
	*testbed.Session
	options options
	repo    *gittest.Repo
	user    *testbed.User
	figures *strings.Builder
}

func newWorkshop(s *testbed.Session, o options, figures *strings.Builder) *workshop {
	w := &workshop{Session: s, options: o, repo: gittest.New(s), figures: figures}
	if s.Cluster == nil {
		w.user = &testbed.User{Home: s.TempDir()}
		return w
	}
	var err error
	w.user, err = s.Cluster.NewUser("contender")
	s.Check(err)
	return w
}

// command runs in the work tree. Its proxy is a closed port, so that it reaches loopback alone.
func (w *workshop) command(program string, args ...string) *exec.Cmd {
	cmd := w.user.Command(program, args...)
	cmd.Dir = w.repo.Dir
	cmd.Env = append(cmd.Env, "HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=127.0.0.1")
	return cmd
}

func (w *workshop) kedge(args ...string) *exec.Cmd { return w.command(w.options.binary, args...) }

func (w *workshop) helm(args ...string) string {
	return w.Output(w.command(tools.Must(w, "helm"), args...))
}

func (w *workshop) table(title string, args ...any) {
	fmt.Fprintf(w.figures, "\n| %s, %d cores | measured |\n| --- | --- |\n", fmt.Sprintf(title, args...), runtime.NumCPU())
}

func (w *workshop) row(title, format string, args ...any) {
	fmt.Fprintf(w.figures, "| %s | %s |\n", title, fmt.Sprintf(format, args...))
}

// timing is by the clock, and in processor time with that of child processes.
type timing struct{ clock, cpu time.Duration }

func (t timing) String() string {
	return fmt.Sprintf("%.3f s (%.2f s of CPU)", t.clock.Seconds(), t.cpu.Seconds())
}

// against says how many times as long a rival took.
func (t timing) against(rival timing) string {
	return fmt.Sprintf("%s, %.1f × as fast", t, float64(rival.clock)/float64(t.clock))
}

// time runs commands in turn, with their output going to a file. Each must end with the exit code.
func (w *workshop) time(exitCode int, commands ...*exec.Cmd) (t timing) {
	for _, cmd := range commands {
		began := time.Now()
		process := w.Spawn(cmd)
		code := process.Wait()
		t.clock += time.Since(began)
		if code != exitCode || w.Context.Err() != nil {
			log := process.Log()
			w.Fatalf("%s ended with code %d:\n%s", cmd, code, log[max(0, len(log)-3000):])
		}
		t.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		w.Check(os.Remove(process.LogPath()))
	}
	return t
}

// typical is the median of the samples.
func (w *workshop) typical(sample func(i int) timing) timing {
	var clocks, cpus []time.Duration
	for i := range w.options.samples {
		t := sample(i)
		clocks, cpus = append(clocks, t.clock), append(cpus, t.cpu)
	}
	return timing{middle(clocks), middle(cpus)}
}

// timeKedge takes a command line that can be repeated.
func (w *workshop) timeKedge(exitCode int, line string) timing {
	return w.typical(func(int) timing { return w.time(exitCode, w.kedge(strings.Fields(line)...)) })
}

func (w *workshop) commandRow(exitCode int, line string) {
	w.row("`"+line+"`", "%s", w.timeKedge(exitCode, line))
}
