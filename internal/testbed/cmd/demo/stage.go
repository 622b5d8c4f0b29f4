package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
)

// stage is a clone of the examples, and a shell set up to work in it.
type stage struct {
	*testbed.Session
	repo *gittest.Repo
	// profile is a shell file that sets the variables and enters the clone.
	profile string
	agent   *testbed.Process
}

func newStage(s *testbed.Session) *stage {
	st := &stage{Session: s, repo: gittest.New(s), profile: filepath.Join(s.Cluster.Dir, "demo.sh")}
	s.Check(os.CopyFS(st.repo.Dir, os.DirFS("examples")))
	const settings = "environments/prod/environment.yaml"
	st.repo.Push("Add the shop", gittest.Files{settings: strings.Replace(st.repo.Read(settings), "0 8 * * 1-5", "@every 5s", 1)})

	kedge, err := filepath.Abs("kedge")
	s.Check(err)
	bin := s.TempDir()
	for name, program := range map[string]string{"kedge": kedge, "kubectl": tools.Must(s, "kubectl"), "helm": tools.Must(s, "helm")} {
		s.Check(os.Symlink(program, filepath.Join(bin, name)))
	}
	profile := fmt.Sprintf("export PATH=%q:\"$PATH\" KUBECONFIG=%q SOPS_AGE_KEY_FILE=%q\ncd %q\n",
		bin, s.Cluster.Admin.Kubeconfig, filepath.Join(st.repo.Dir, "demo-age-key.txt"), st.repo.Dir)
	s.Check(os.WriteFile(st.profile, []byte(profile), 0o600))
	return st
}

func (st *stage) shell(line string) *exec.Cmd {
	return st.Cluster.Admin.Command("sh", "-c", `. "$0" && exec `+line, st.profile)
}

func (st *stage) say(text string) { fmt.Printf("\n# %s\n", text) }

// show prints a command line and runs it. Exit code 1 is how kedge drift tells of findings.
func (st *stage) show(line string) {
	fmt.Printf("\n$ %s\n", line)
	cmd := st.shell(line)
	output, err := cmd.CombinedOutput()
	fmt.Println(strings.TrimRight(string(output), "\n"))
	if !strings.HasPrefix(line, "kedge drift") || cmd.ProcessState.ExitCode() != 1 {
		st.Check(err)
	}
}

func (st *stage) startAgent(args ...string) {
	line := "kedge " + strings.Join(args, " ")
	fmt.Printf("\n$ %s &\n", line)
	st.agent = st.Spawn(st.shell(line))
}

// await repeats a command line, unseen, until it prints want.
func (st *stage) await(line, want string) {
	ctx, cancel := context.WithTimeout(st.Context, 2*time.Minute)
	defer cancel()
	err := st.agent.Await(ctx, func() bool {
		output, _ := st.shell(line).Output() // it may fail until its subject exists
		return strings.Contains(string(output), want)
	})
	if err != nil {
		st.Fatalf("%s did not print %q: %w", line, want, err)
	}
}

func (st *stage) awaitRevision(environment, release string, number int) {
	st.await(fmt.Sprintf("kubectl -n shop-%s get secret sh.helm.release.v1.%s.v%d -o jsonpath={.metadata.labels.status}",
		environment, release, number), "deployed")
}
