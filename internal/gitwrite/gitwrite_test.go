package gitwrite_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/gitwrite"
	"kedge/internal/testbed/gittest"
)

// newRepo also gives the test a user, whose Git configuration ends with the lines.
func newRepo(t *testing.T, config string) *gittest.Repo {
	file := filepath.Join(t.TempDir(), "gitconfig")
	must(t, os.WriteFile(file, []byte("[user]\nname = Global\nemail = global@example.com\n"+config), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", file)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	repo := gittest.New(t)
	repo.Push("Start", gittest.Files{"dir/log": "a", "other": "a"})
	return repo
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(failure.Describe("", err))
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// appendX depends on the head, so that a plan that isn't made again shows.
func appendX(_ context.Context, head *gitsource.Snapshot) (*gitwrite.Change, error) {
	data, err := head.ReadFile("dir/log")
	return &gitwrite.Change{Files: map[string][]byte{"dir/log": append(data, 'x')}, Subject: "Append"}, err
}

func write(t *testing.T, options gitsource.Options, author *gitwrite.Author, mode gitwrite.Mode, plan gitwrite.Plan) (*gitwrite.Result, error) {
	source, err := gitsource.Open(options)
	must(t, err)
	t.Cleanup(func() { must(t, source.Close()) })
	return (&gitwrite.Writer{Source: source, Author: author}).Write(t.Context(), mode, plan)
}

func published(repo *gittest.Repo, args ...string) string {
	return repo.Git(append([]string{"--git-dir", repo.Bare}, args...)...)
}

var agent = &gitwrite.Author{Name: "kedge", Email: "kedge@localhost"}

func TestAConcurrentPushIsBuiltOn(t *testing.T) {
	for _, where := range []string{"folder", "URL", "bare", "agent"} {
		t.Run(where, func(t *testing.T) {
			repo := newRepo(t, "")
			clone := filepath.Join(t.TempDir(), "clone")
			repo.Git("clone", "--quiet", repo.URL, clone)
			url := map[string]string{"folder": clone, "URL": repo.URL, "bare": repo.Bare, "agent": repo.URL}[where]
			author, name := map[string]*gitwrite.Author{"agent": agent}[where], "Global"
			if author != nil {
				name = author.Name
			}
			rivals := []string{"ab", "abc"}
			_, err := write(t, gitsource.Options{URL: url}, author, gitwrite.Push, func(ctx context.Context, head *gitsource.Snapshot) (*gitwrite.Change, error) {
				if len(rivals) > 0 {
					repo.Push("Rival", gittest.Files{"dir/log": rivals[0]})
					rivals = rivals[1:]
				}
				return appendX(ctx, head)
			})
			must(t, err)
			same(t, published(repo, "show", "main:dir/log"), "abcx")
			same(t, published(repo, "log", "--format=%an", "main"), name+"\nTest\nTest\nTest")
			published(repo, "fsck", "--strict")
		})
	}
}

func TestAPushWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	repo := newRepo(t, "")
	repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.HasSuffix(r.URL.Path, "git-receive-pack") {
			git.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		git.ServeHTTP(w, r)
	})
	_, err := write(t, gitsource.Options{URL: repo.URL}, agent, gitwrite.Push, appendX)
	must(t, err)
	same(t, published(repo, "show", "main:dir/log"), "ax")
}

func TestTheUsersWorkStaysAndIsNotPushed(t *testing.T) {
	repo := newRepo(t, "[merge]\nautostash = true\n")
	repo.Write(gittest.Files{"other": "staged"})
	repo.Git("add", "other")
	repo.Write(gittest.Files{"other": "unstaged", "new": "untracked"})
	_, err := write(t, gitsource.Options{URL: repo.Dir}, nil, gitwrite.Push, appendX)
	must(t, err)
	same(t, repo.Read("dir/log")+" "+repo.Git("show", ":other")+" "+repo.Read("other"), "ax staged unstaged")
	same(t, repo.Git("status", "--short", "--branch"), "## main...origin/main\nMM other\n?? new")

	repo.Commit("Not ready", nil)
	result, err := write(t, gitsource.Options{URL: repo.Dir}, nil, gitwrite.Push, appendX)
	must(t, err)
	same(t, published(repo, "log", "--format=%s", "main"), "Append\nAppend\nStart")
	if len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "were not pushed") {
		t.Error(result.Notes)
	}
}

func TestAnotherBranchIsCommittedToWithoutACheckout(t *testing.T) {
	repo := newRepo(t, "")
	repo.Git("switch", "--quiet", "--create", "feature")
	_, err := write(t, gitsource.Options{URL: repo.Dir, Branch: "main"}, nil, gitwrite.Commit, appendX)
	must(t, err)
	same(t, repo.Git("show", "main:dir/log")+" "+repo.Read("dir/log"), "ax a")
}

func TestARefusalSaysWhy(t *testing.T) {
	repo := newRepo(t, "")
	must(t, os.MkdirAll(repo.Bare+"/hooks", 0o700))
	must(t, os.WriteFile(repo.Bare+"/hooks/pre-receive", []byte("#!/bin/sh\necho main is protected\nexit 1\n"), 0o700))
	for _, url := range []string{repo.URL, repo.Dir} {
		_, err := write(t, gitsource.Options{URL: url}, nil, gitwrite.Push, appendX)
		if !errors.Is(err, gitwrite.ErrRefused) || failure.IsTemporary(err) || !strings.Contains(err.Error(), "main is protected") {
			t.Errorf("%s: %v", url, err)
		}
	}
	same(t, repo.Git("log", "--format=%s"), "Start")
}

func TestTheUsersCredentialHelperIsAsked(t *testing.T) {
	repo := newRepo(t, "[credential]\nhelper = \"!f() { echo username=me; echo password=pw; }; f\"\n")
	repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if _, password, _ := r.BasicAuth(); password != "pw" && strings.Contains(r.RequestURI, "receive-pack") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
	if _, err := write(t, gitsource.Options{URL: repo.URL}, agent, gitwrite.Push, appendX); !errors.Is(err, gitwrite.ErrRefused) {
		t.Errorf("the agent has no user's helper to ask: %v", err)
	}
	_, err := write(t, gitsource.Options{URL: repo.URL}, nil, gitwrite.Push, appendX)
	must(t, err)
}

func sshKey(t *testing.T) (private, public string) {
	private = filepath.Join(t.TempDir(), "key")
	must(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", private).Run())
	return private, private + ".pub"
}

func pgpKey(t *testing.T) (private, public string) {
	entity, err := openpgp.NewEntity("kedge", "", "kedge@localhost", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var secret, open strings.Builder
	secretArmor, _ := armor.Encode(&secret, openpgp.PrivateKeyType, nil)
	openArmor, _ := armor.Encode(&open, openpgp.PublicKeyType, nil)
	private, public = filepath.Join(t.TempDir(), "private"), filepath.Join(t.TempDir(), "public")
	must(t, errors.Join(entity.SerializePrivate(secretArmor, nil), entity.Serialize(openArmor), secretArmor.Close(), openArmor.Close()))
	must(t, errors.Join(os.WriteFile(private, []byte(secret.String()), 0o600), os.WriteFile(public, []byte(open.String()), 0o600)))
	return private, public
}

func TestSignatures(t *testing.T) {
	userKey, userPublic := sshKey(t)
	agentSSH, agentSSHPublic := sshKey(t)
	agentPGP, agentPGPPublic := pgpKey(t)
	unlisted, _ := sshKey(t)
	repo := newRepo(t, "signingkey = "+userKey+"\n[gpg]\nformat = ssh\n[commit]\ngpgsign = true\n")
	_, err := write(t, gitsource.Options{URL: repo.URL}, nil, gitwrite.Push, appendX)
	must(t, err)

	// From here on each fetch checks the head before it, and the agent has no git program.
	signers, err := gitsource.NewSigners(userPublic, agentSSHPublic, agentPGPPublic)
	must(t, err)
	path := os.Getenv("PATH")
	t.Setenv("PATH", "")
	for _, key := range []string{agentSSH, agentPGP, "", unlisted} {
		_, err := write(t, gitsource.Options{URL: repo.URL, Signers: signers}, &gitwrite.Author{Name: "kedge", Email: "k@localhost", KeyFile: key}, gitwrite.Push, appendX)
		if key == agentSSH || key == agentPGP {
			must(t, err)
		} else if err == nil || !strings.Contains(err.Error(), "signatures are required") {
			t.Errorf("key %q: %v", key, err)
		}
	}
	t.Setenv("PATH", path)
	same(t, published(repo, "show", "main:dir/log"), "axxx")
	public, err := os.ReadFile(agentSSHPublic)
	must(t, errors.Join(err, os.WriteFile(agentSSHPublic, append([]byte("* "), public...), 0o600)))
	published(repo, "-c", "gpg.ssh.allowedSignersFile="+agentSSHPublic, "verify-commit", "main~1")
}
