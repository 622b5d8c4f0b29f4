package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
)

// patience bounds every wait. It is long, for a busy machine must not fail a test.
const patience = 2 * time.Minute

type files = gittest.Files

// scenario is one test's repository, with the chart testdata/app at charts/app and the environment prod.
type scenario struct {
	*testing.T
	// ns is unique: prod's namespace and id, and a prefix for anything cluster-wide.
	// "$NS" stands for it in files, arguments and standard input.
	ns   string
	repo *gittest.Repo
	// user runs the kedge commands that are not agents.
	user *testbed.User
	// env is added to the environment of every kedge process.
	env    []string
	agents []*agent
}

// newScenario makes t parallel. Nothing is committed yet, and the namespace doesn't exist.
func newScenario(t *testing.T) *scenario {
	t.Parallel()
	s := &scenario{T: t, ns: "t" + strings.ToLower(rand.Text()[:9]), repo: gittest.New(t)}
	s.user = s.newUser("cli")
	s.check(os.CopyFS(filepath.Join(s.repo.Dir, "charts/app"), os.DirFS("testdata/app")))
	s.write(files{"environments/prod/environment.yaml": "id: $NS\nnamespace: $NS\n"})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("namespace %s is left as it is", s.ns)
		} else if os.Getenv("KEDGE_TESTBED") != "" {
			_ = clientset.CoreV1().Namespaces().Delete(context.Background(), s.ns, metav1.DeleteOptions{}) // it may never have existed
		}
	})
	return s
}

// release returns the folder prod/name for charts/app, with further lines of release.yaml if given.
func release(name, values string, settings ...string) files {
	dir := "environments/prod/" + name
	return files{
		dir + "/release.yaml": "chart: {path: /charts/app}\n" + gittest.Dedent(strings.Join(settings, "\n")) + "\n",
		dir + "/values.yaml":  values,
	}
}

// removed deletes the folder prod/name.
func removed(name string) files { return files{"environments/prod/" + name: gittest.Deleted} }

func (s *scenario) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.ns) }

// write changes the work tree. Where sets name the same path, the later wins.
func (s *scenario) write(sets ...files) {
	s.Helper()
	all := files{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	for path, content := range all {
		all[path] = s.expand(content)
	}
	s.repo.Write(all)
}

// push writes, commits and pushes, tells the running agents, and returns the commit.
func (s *scenario) push(sets ...files) string {
	s.Helper()
	s.write(sets...)
	commit := s.repo.Push("Change", nil)
	for _, a := range s.agents {
		a.hup()
	}
	return commit
}

func (s *scenario) newUser(role string) *testbed.User {
	user, err := controlPlane.NewUser(s.ns + "-" + role)
	s.check(err)
	s.Cleanup(func() { s.check(os.RemoveAll(user.Home)) })
	return user
}

// requests returns all that user has sent so far, apart from its lease.
func (s *scenario) requests(user *testbed.User) []testbed.Request {
	requests, err := user.Requests()
	s.check(err)
	return requests
}

// writes returns the requests of user that asked for a change in the scenario's namespace.
func (s *scenario) writes(user *testbed.User) (writes []testbed.Request) {
	for _, request := range s.requests(user) {
		if request.Writes() && request.Object.Namespace == s.ns {
			writes = append(writes, request)
		}
	}
	return writes
}

func (s *scenario) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// contains fails the test unless text holds each of parts.
func (s *scenario) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, s.expand(part)) {
			s.Fatalf("%q is missing from:\n%s", s.expand(part), text)
		}
	}
}

// lacks fails the test if text holds any of parts.
func (s *scenario) lacks(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, s.expand(part)) {
			s.Fatalf("%q must not be in:\n%s", s.expand(part), text)
		}
	}
}

func (s *scenario) eventually(what string, condition func() bool) {
	s.Helper()
	if !poll(condition) {
		s.Fatalf("not within %v: %s", patience, what)
	}
}

// equal compares what got and want print as.
func (s *scenario) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != s.expand(fmt.Sprint(want)) {
		s.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func poll(condition func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !condition(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
