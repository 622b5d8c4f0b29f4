package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"kedge/internal/testbed"
	"kedge/internal/testbed/tools"
)

const giteaConfig = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = %[2]s
HTTP_PORT = %[3]s
ROOT_URL = http://%[2]s:%[3]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
`

// gitea is a real Gitea on loopback, with the private repository shop/deploy.
type gitea struct {
	s          *scenario
	site, repo string // URLs
	token      string
}

// startGitea makes that repository the origin of the scenario's work tree.
func (s *scenario) startGitea() *gitea {
	s.Helper()
	home, err := os.MkdirTemp("", "kedge-gitea-")
	s.check(err)
	s.Cleanup(func() { _ = os.RemoveAll(home) }) // a hook may still be writing there
	address := s.freeAddress()
	host, port, err := net.SplitHostPort(address)
	s.check(err)
	s.check(os.WriteFile(filepath.Join(home, "app.ini"), fmt.Appendf(nil, giteaConfig, home, host, port), 0o600))
	command := s.giteaCommand(home)
	s.expect(0, command("migrate"))
	created := strings.Fields(s.expect(0, command("admin", "user", "create", "--username=shop", "--email=shop@example.com",
		"--random-password", "--must-change-password=false", "--access-token", "--access-token-scopes=all")).stdout)
	g := &gitea{s: s, site: "http://" + address, repo: "http://" + address + "/shop/deploy.git", token: created[len(created)-1]}

	server, err := testbed.Spawn(command("web"), filepath.Join(s.TempDir(), "gitea.log"))
	s.check(err)
	s.Cleanup(server.Kill)
	s.check(server.Await(s.Context(), func() bool { status, _ := g.send("GET", "/version", ""); return status == http.StatusOK }))
	g.call("POST", "/user/repos", `{"name": "deploy", "private": true, "default_branch": "main"}`, nil)
	s.repo.Git("remote", "set-url", "origin", g.repo)
	s.repo.Git("config", "credential.helper", "!f() { echo username=shop; echo password="+g.token+"; }; f")
	return g
}

// giteaCommand runs Gitea as nobody where the tests run as root, which Gitea refuses to be.
func (s *scenario) giteaCommand(home string) func(args ...string) *exec.Cmd {
	const nobody = 65534
	program, asRoot := tools.Must(s, "gitea"), os.Getuid() == 0
	if asRoot {
		s.expect(0, exec.Command("cp", program, home))
		s.expect(0, exec.Command("chown", "-R", fmt.Sprint(nobody), home))
		program = filepath.Join(home, "gitea")
	}
	return func(args ...string) *exec.Cmd {
		cmd := testbed.Command(program, append([]string{"--config", filepath.Join(home, "app.ini")}, args...)...)
		cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USER=git"}
		if asRoot {
			if cmd.SysProcAttr == nil {
				cmd.SysProcAttr = &syscall.SysProcAttr{}
			}
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		}
		return cmd
	}
}

func (g *gitea) send(method, path, body string) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(g.s.Context(), method, g.site+"/api/v1"+path, strings.NewReader(body))
	g.s.check(err)
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	g.s.check(err)
	return response.StatusCode, bytes.TrimSpace(answer)
}

// call sends a request that must succeed, and decodes the answer unless into is nil.
func (g *gitea) call(method, path, body string, into any) {
	g.s.Helper()
	status, answer := g.send(method, path, body)
	if status/100 != 2 {
		g.s.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	if into != nil {
		g.s.check(json.Unmarshal(answer, into))
	}
}

type pullRequest struct {
	Number      int
	Title, Body string
	Head        struct{ Ref string }
}

func (g *gitea) pulls(state string) (pulls []pullRequest) {
	g.call("GET", "/repos/shop/deploy/pulls?state="+state, "", &pulls)
	return pulls
}

// merge waits until Gitea has found the pull request mergeable. The style is merge, squash or rebase.
func (g *gitea) merge(number int, style string) {
	g.s.Helper()
	g.s.eventually("the pull request is merged", func() bool {
		status, answer := g.send("POST", fmt.Sprintf("/repos/shop/deploy/pulls/%d/merge", number), `{"Do": "`+style+`"}`)
		if status != http.StatusOK && status != http.StatusMethodNotAllowed {
			g.s.Fatalf("merging: %d %s", status, answer)
		}
		return status == http.StatusOK
	})
	g.s.repo.Pull()
}

// status returns the state of a commit's status of that name.
func (g *gitea) status(commit, name string) string {
	var combined struct {
		Statuses []struct{ Context, Status string }
	}
	g.call("GET", "/repos/shop/deploy/commits/"+commit+"/status", "", &combined)
	for _, status := range combined.Statuses {
		if status.Context == g.s.expand(name) {
			return status.Status
		}
	}
	return ""
}
