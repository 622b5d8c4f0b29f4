package gitsource_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"kedge/internal/gitsource"
	"kedge/internal/gitsource/remote"
	"kedge/internal/gitwrite"
	"kedge/internal/testbed/gittest"
)

func TestHTTPSWithTokenAndPrivateCA(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"a": "1"})
	var valid atomic.Value
	valid.Store("first-token")
	repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if _, password, _ := r.BasicAuth(); password != valid.Load() {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
	server := httptest.NewTLSServer(repo.Handler())
	defer server.Close()
	options := gitsource.Options{URL: server.URL + "/repo.git"}
	wantFetchError(t, open(t, options), "--git-ca-file")
	options.Credentials.CAFile = writeTemp(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	wantFetchError(t, open(t, options), "--git-token-file")

	options.Credentials.TokenFile = writeTemp(t, "\ufefffirst-token\r\n")
	source := open(t, options)
	fetch(t, source)
	valid.Store("second-token")
	wantFetchError(t, source, "401 Unauthorized")
	check(os.WriteFile(options.Credentials.TokenFile, []byte("second-token"), 0o600))
	fetch(t, source)

	fetch(t, open(t, gitsource.Options{URL: strings.Replace(repo.URL, "//", "//me:second-token@", 1)}))
}

func TestCredentialsAreNeverPrinted(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		user, password, _ := r.BasicAuth()
		line := fmt.Sprintf("ERR %s:%s %s", user, password, r.Header.Get("Authorization"))
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		_, _ = fmt.Fprintf(w, "%04x%s", len(line)+4, line)
	})
	host := strings.TrimPrefix(repo.URL, "http://")
	for _, url := range []string{
		"http://me:hunter2@" + host, "http://hunter2@" + host, "http://me:hunter2%@" + host, "http://me:hunter2/x@" + host,
		"ftp://me:hunter2@" + host, "http:/me:hunter2@" + host, "//me:hunter2@" + host,
	} {
		source, err := gitsource.Open(gitsource.Options{URL: url})
		if err == nil {
			_, err = source.Fetch(t.Context())
			check(source.Close())
		}
		if printed := fmt.Sprint(source, err); err == nil || strings.Contains(printed, "hunter2") || strings.Contains(printed, "bWU6aHVudGVyMg") {
			t.Errorf("%s gives %s", url, printed)
		}
	}
}

func TestRedirectToAnotherHostGetsNoCredentials(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"a": "1"})
	repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s carries the token", r.URL)
		}
		git.ServeHTTP(w, r)
	})
	moved := httptest.NewServer(http.RedirectHandler(repo.URL+"/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	defer moved.Close()
	source := open(t, gitsource.Options{URL: moved.URL + "/old.git", Credentials: gitsource.Credentials{Token: "token"}})
	wantFile(t, fetch(t, source), "a", "1")
}

func newSSHKey() (ssh.Signer, string) {
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	return must(ssh.NewSignerFromKey(key)), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
}

func listen(t *testing.T, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

// serveSSH runs the real git-upload-pack for one user's key.
func serveSSH(t *testing.T, host ssh.Signer, user ssh.PublicKey) string {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(user) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	return listen(t, func(conn net.Conn) {
		_, channels, _, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		for incoming := range channels {
			channel, requests, _ := incoming.Accept()
			request := <-requests
			_ = request.Reply(true, nil)
			cmd := exec.Command("git", "shell", "-c", string(request.Payload[4:]))
			cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
			stdin := must(cmd.StdinPipe())
			go func() { _, _ = io.Copy(stdin, channel); _ = stdin.Close() }()
			_ = cmd.Run()
			_ = channel.Close()
		}
	})
}

func TestSSH(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	host, _ := newSSHKey()
	user, userKey := newSSHKey()
	other, otherKey := newSSHKey()
	address := serveSSH(t, host, user.PublicKey())
	credentials := gitsource.Credentials{SSHKeyFile: writeTemp(t, otherKey), KnownHostsFile: writeTemp(t, "")}
	source := open(t, gitsource.Options{URL: "ssh://git@" + address + repo.Bare, Credentials: credentials})
	trust := func(key ssh.Signer) {
		check(os.WriteFile(credentials.KnownHostsFile, []byte(knownhosts.Line([]string{address}, key.PublicKey())), 0o600))
	}
	wantFetchError(t, source, "is not among the known hosts\n  hint: check the output of ssh-keyscan")
	trust(other)
	wantFetchError(t, source, "differs from the known one")
	trust(host)
	wantFetchError(t, source, "accepted no SSH key for user git")
	check(os.WriteFile(credentials.SSHKeyFile, []byte(userKey), 0o600))
	wantFetchError(t, source, "has no commit yet")
	for version := range 3 {
		repo.Push("Change", files{"a": longText(version)})
		head := fetch(t, source)
		if wantFile(t, head, "a", longText(version)); fetch(t, source) != head {
			t.Error("an idle poll gave a new snapshot")
		}
	}
	writer := &gitwrite.Writer{Source: source, Author: &gitwrite.Author{Name: "kedge", Email: "kedge@localhost"}}
	must(writer.Write(t.Context(), gitwrite.Push, func(context.Context, *gitsource.Snapshot) (*gitwrite.Change, error) {
		return &gitwrite.Change{Subject: "Push over SSH", Files: map[string][]byte{"a": []byte("pushed")}}, nil
	}))
	wantFile(t, fetch(t, source), "a", "pushed")

	repo.Pull()
	pushPastHook(t, repo, source.Options())
	missing := open(t, gitsource.Options{URL: "git@" + address + ":" + repo.Bare + "/it's", Credentials: credentials})
	wantFetchError(t, missing, "it's' does not appear to be a git repository")
}

func pushPastHook(t *testing.T, repo *gittest.Repo, options gitsource.Options) {
	old := plumbing.NewHash(repo.Git("rev-parse", "HEAD"))
	commit := plumbing.NewHash(repo.Commit("Pushed", files{"a": "thawed"}))
	pack := []byte(run(t, "HEAD\n^HEAD~\n", "git", "-C", repo.Dir, "pack-objects", "--revs", "--stdout"))
	server, hook := must(remote.New(options.URL, options.Credentials)), filepath.Join(repo.Bare, "hooks", "pre-receive")
	check(os.MkdirAll(filepath.Dir(hook), 0o700))
	check(os.WriteFile(hook, []byte("#!/bin/sh\necho frozen\nexit 1\n"), 0o700))
	if err := server.Push(t.Context(), "main", old, commit, pack); !errors.Is(err, remote.ErrDenied) || !strings.Contains(err.Error(), "frozen") {
		t.Errorf("a refused push gives %v", err)
	}
	check(os.Remove(hook))
	check(server.Push(t.Context(), "main", old, commit, pack))
	wantFile(t, fetch(t, open(t, options)), "a", "thawed")
}

func TestSSHHandshakeEndsWithItsContext(t *testing.T) {
	t.Parallel()
	_, key := newSSHKey()
	silent := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	source := open(t, gitsource.Options{URL: "ssh://" + silent + "/repo", Credentials: gitsource.Credentials{SSHKey: key, KnownHostsFile: writeTemp(t, "")}})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := source.Fetch(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
