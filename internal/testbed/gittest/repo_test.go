package gittest_test

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"kedge/internal/testbed/gittest"
)

func TestCloneAndChunkedPushOverHTTP(t *testing.T) {
	repo := gittest.New(t)
	repo.Push("First", gittest.Files{"gone/file": "x", "a.yaml": `
		a:
		  b: 1
	`})
	clone := filepath.Join(t.TempDir(), "clone")
	repo.Git("clone", "--quiet", repo.URL, clone)
	if got := repo.Git("-C", clone, "show", "HEAD:a.yaml"); got != "a:\n  b: 1" {
		t.Errorf("the clone holds %q", got)
	}

	var large strings.Builder
	for large.Len() < 4<<20 {
		large.WriteString(rand.Text())
	}
	repo.Commit("Second", gittest.Files{"gone": gittest.Deleted, "large": large.String()})
	repo.Git("push", "--quiet", repo.URL, "main")
	if got := repo.Git("-C", repo.Bare, "ls-tree", "--name-only", "main"); got != "a.yaml\nlarge" {
		t.Errorf("the server holds %q", got)
	}
}
