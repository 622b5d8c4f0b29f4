package gitsource_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

// A signer makes a key, has the repository sign with it, and returns the public key as an operator would list it.
var signers = map[string]func(*testing.T, *gittest.Repo) string{
	"SSH": func(t *testing.T, repo *gittest.Repo) string {
		key := filepath.Join(t.TempDir(), "key")
		run(t, "", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
		repo.Git("config", "gpg.format", "ssh")
		repo.Git("config", "user.signingkey", key)
		return `test@example.com namespaces="git" ` + string(must(os.ReadFile(key+".pub")))
	},
	"PGP": func(t *testing.T, repo *gittest.Repo) string {
		home := must(os.MkdirTemp("", "gpg")) // short enough for a socket's name
		t.Cleanup(func() {
			run(t, "", "gpgconf", "--homedir", home, "--kill", "all")
			_ = os.RemoveAll(home)
		})
		gpg := filepath.Join(home, "gpg")
		check(os.WriteFile(gpg, []byte("#!/bin/sh\nexec gpg --homedir "+home+` "$@"`), 0o700))
		run(t, "", "sh", gpg, "--batch", "--passphrase", "", "--quick-generate-key", "Test <test@example.com>", "ed25519")
		repo.Git("config", "gpg.program", gpg)
		return run(t, "", "sh", gpg, "--export", "--armor")
	},
}

func TestSignatures(t *testing.T) {
	for name, newKey := range signers {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			stranger := newKey(t, repo)
			listed := newKey(t, repo)
			file := writeTemp(t, stranger)
			options := gitsource.Options{URL: repo.URL, CacheDir: t.TempDir(), Signers: must(gitsource.NewSigners(file))}
			source := open(t, options)
			repo.Push("Unsigned", files{"a": "1"})
			wantFetchError(t, source, "is not signed")

			repo.Git("config", "commit.gpgsign", "true")
			repo.Push("Signed\n\ngpgsig in the body\n is text", files{"a": "2"})
			wantFetchError(t, source, "is not listed")
			check(os.WriteFile(file, []byte(strings.ReplaceAll("\ufeff# keys\n"+stranger+"\n"+listed, "\n", "\r\n")), 0o600))
			wantFile(t, fetch(t, source), "a", "2")

			altered := strings.Replace(repo.Git("cat-file", "commit", "HEAD")+"\n", "Signed", "Altered", 1)
			hash := strings.TrimSpace(run(t, altered, "git", "-C", repo.Dir, "hash-object", "-t", "commit", "-w", "--stdin"))
			repo.Git("push", "--quiet", "--force", "origin", hash+":main")
			wantFetchError(t, source, "has an invalid signature")

			check(source.Close())
			wantFetchError(t, open(t, options), "has an invalid signature") // being in the cache makes no commit trusted
		})
	}
}

func TestSignersFile(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	for _, text := range []string{key, key + " a comment", "a@example.com,b@example.com " + key, "* " + key} {
		must(gitsource.NewSigners(writeTemp(t, text)))
	}
	for text, want := range map[string]string{
		"# none\n":                               "lists no key",
		`a namespaces="file" ` + key:             "lists no key",
		key + "\nssh-ed25519 cut":                "file:2: this is not a public key",
		`a valid-before="20200101" ` + key:       "valid-before is not supported",
		"a cert-authority " + key:                "cert-authority is not supported",
		"-----BEGIN PGP PUBLIC KEY BLOCK-----\n": "cut off",
	} {
		_, err := gitsource.NewSigners(writeTemp(t, text))
		wantError(t, err, want)
	}
}
