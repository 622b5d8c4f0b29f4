// Package gittest makes Git repositories with the real git program and serves
// them over smart HTTP on loopback. It needs no control plane.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// TB is the part of testing.TB that a Repo needs.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Files maps slash paths to contents.
type Files map[string]string

// Deleted as the content of one of Files removes that file or folder.
const Deleted = "\x00deleted"

// Repo is a work tree on the branch main, and the bare repository that is its origin.
type Repo struct {
	Dir  string // the work tree
	Bare string
	URL  string // of Bare; takes pushes too

	t      TB
	server *server
}

// New makes a repository without commits, which lasts as long as t.
func New(t TB) *Repo {
	t.Helper()
	root := t.TempDir()
	r := &Repo{t: t, Dir: filepath.Join(root, "work"), Bare: filepath.Join(root, "repo.git")}
	r.check(os.Mkdir(r.Dir, 0o750))
	r.Git("init", "--quiet", "--template=", "--initial-branch=main", "--bare", r.Bare)
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	r.configure(r.Bare, "[http]\nreceivepack = true\n[receive]\nautogc = false\n")
	r.configure(filepath.Join(r.Dir, ".git"), workConfig)
	r.URL = r.serve() + "/repo.git"
	return r
}

const workConfig = `[user]
name = Test
email = test@example.com
[commit]
gpgsign = false
[gc]
auto = 0
[remote "origin"]
url = ../repo.git
fetch = +refs/heads/*:refs/remotes/origin/*
[branch "main"]
remote = origin
merge = refs/heads/main
`

func (r *Repo) configure(gitDir, text string) {
	path := filepath.Join(gitDir, "config")
	config, err := os.ReadFile(path)
	r.check(err)
	r.check(os.WriteFile(path, append(config, text...), 0o600))
}

// Git runs git in the work tree, without the user's configuration, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = r.Dir, &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	output, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// Write changes the work tree. Contents pass through Dedent.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		if content == Deleted {
			r.check(os.RemoveAll(filepath.Join(r.Dir, name)))
		}
	}
	for name, content := range files {
		if path := filepath.Join(r.Dir, name); content != Deleted {
			r.check(os.MkdirAll(filepath.Dir(path), 0o750))
			r.check(os.WriteFile(path, []byte(Dedent(content)), 0o600))
		}
	}
}

// Read returns a file of the work tree.
func (r *Repo) Read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	r.check(err)
	return string(content)
}

// Commit writes files, commits the whole work tree and returns the commit's hash.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Push is Commit followed by a push of the current branch.
func (r *Repo) Push(message string, files Files) string {
	r.t.Helper()
	commit := r.Commit(message, files)
	r.Git("push", "--quiet", "origin", "HEAD")
	return commit
}

// Pull brings in what others have pushed.
func (r *Repo) Pull() {
	r.t.Helper()
	r.Git("pull", "--quiet", "--ff-only")
}

func (r *Repo) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// Dedent lets YAML be indented with the Go code around it: from a text that starts
// with a newline and a tab, it drops that newline and each line's leading tabs.
func Dedent(text string) string {
	if !strings.HasPrefix(text, "\n\t") {
		return text
	}
	var plain strings.Builder
	for line := range strings.Lines(text[1:]) {
		plain.WriteString(strings.TrimLeft(line, "\t"))
	}
	return plain.String()
}
