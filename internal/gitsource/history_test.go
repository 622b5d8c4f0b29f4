package gitsource_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

func logOf(snapshot *gitsource.Snapshot, paths ...string) []string {
	var hashes []string
	for commit, err := range snapshot.Log(paths...) {
		hashes = append(hashes, must(commit, err).Hash)
	}
	return hashes
}

func TestAt(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	first := repo.Push("First", files{"a": "1"})
	repo.Git("checkout", "--quiet", "-b", "side")
	repo.Push("Merged", files{"b": "1"})
	repo.Git("checkout", "--quiet", "main")
	repo.Git("merge", "--quiet", "--no-ff", "side")
	repo.Push("Last", files{"a": "2"})
	repo.Git("checkout", "--quiet", "side")
	repo.Push("Unmerged", files{"b": "2"})
	repo.Commit("Only tagged", nil)
	repo.Git("tag", "-a", "-m", "Tag", "v1")
	repo.Git("push", "--quiet", "--tags")
	repo.Git("reset", "--quiet", "--hard", "HEAD~")
	repo.Git("checkout", "--quiet", "main")

	for _, url := range []string{repo.Dir, repo.URL} {
		source := open(t, gitsource.Options{URL: url})
		fetch(t, source)
		for _, ref := range []string{"HEAD", "HEAD~1^2", "main^^", "HEAD^0", "side", "origin/side~1", "v1", "refs/tags/v1~", first, first[:7]} {
			if got, want := must(source.At(t.Context(), ref)).Commit().Hash, repo.Git("rev-parse", ref+"^{commit}"); got != want {
				t.Errorf("%s in %s is %s, want %s", ref, url, got, want)
			}
		}
		for _, ref := range []string{"", "nothing", "HEAD~9", "HEAD^2", "HEAD~x", "../../config", "config", strings.Repeat("a", 40), repo.Git("rev-parse", "HEAD:a")} {
			if _, err := source.At(t.Context(), ref); !errors.Is(err, gitsource.ErrUnknownCommit) {
				t.Errorf("%q in %s gives %v", ref, url, err)
			}
		}
	}
}

// The history has random merges, and dates that run in no order.
func TestWalksAgreeWithGit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	repo := gittest.New(t)
	var stream strings.Builder
	const count = 60
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&stream, "commit refs/heads/c%d\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata 3\n%03d\n", n, n, 1700000000+random.IntN(9), n)
		if n > 1 {
			fmt.Fprintf(&stream, "from :%d\n", max(1, n-1-random.IntN(2)))
		}
		if n > 9 && random.IntN(3) == 0 {
			fmt.Fprintf(&stream, "merge :%d\n", n-3-random.IntN(5))
		}
		if name := fmt.Sprintf("d%d/e/f%d", random.IntN(2), random.IntN(3)); random.IntN(4) == 0 {
			fmt.Fprintf(&stream, "D %s\n", name)
		} else {
			fmt.Fprintf(&stream, "M 100644 inline %s\ndata 1\n%d\n", name, random.IntN(3))
		}
	}
	run(t, stream.String(), "git", "-C", repo.Dir, "fast-import", "--quiet")
	last := fetch(t, open(t, gitsource.Options{URL: repo.Dir, Branch: fmt.Sprint("c", count)}))
	for _, paths := range [][]string{{}, {"d0"}, {"d1/e/f1"}, {"d0/e/f0", "d1/e/f2", "d1/e"}, {"nothing"}} {
		want := strings.Fields(repo.Git(append([]string{"rev-list", "--first-parent", last.Commit().Hash, "--"}, paths...)...))
		if got := logOf(last, paths...); !slices.Equal(got, want) {
			t.Errorf("the log of %v has %d commits, and Git's %d", paths, len(got), len(want))
		}
	}
	ancestors := map[string][]string{}
	for n := 1; n <= count; n++ {
		ancestors[fmt.Sprint("c", n)] = strings.Fields(repo.Git("rev-list", fmt.Sprint("c", n)))
	}
	for n := range 600 {
		head, base := fmt.Sprint("c", 1+n%count), fmt.Sprint("c", 1+(n+random.IntN(count))%count)
		snapshot := must(last.At(head))
		if got := must(snapshot.Contains(base)); got != slices.Contains(ancestors[head], ancestors[base][0]) {
			t.Errorf("%s contains %s: %v", head, base, got)
		}
		var got []string
		for _, commit := range must(snapshot.Since(base)) {
			got = append(got, commit.Hash)
		}
		want := slices.DeleteFunc(slices.Clone(ancestors[head]), func(hash string) bool { return slices.Contains(ancestors[base], hash) })
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("%s has %d commits since %s, want %d", head, len(got), base, len(want))
		}
	}
}

func TestShallowCloneEndsItsHistory(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"a": "1"})
	head := repo.Push("Second", files{"a": "2"})
	shallow := filepath.Join(t.TempDir(), "shallow")
	repo.Git("clone", "--quiet", "--depth=1", repo.URL, shallow)
	snapshot := fetch(t, open(t, gitsource.Options{URL: shallow}))
	if got := logOf(snapshot, "a"); !slices.Equal(got, []string{head}) {
		t.Errorf("the log is %v", got)
	}
	_, err := snapshot.At("HEAD~1")
	wantError(t, err, "git fetch --unshallow")
}

func TestTrailersSurviveASquash(t *testing.T) {
	commit := gitsource.Commit{Message: "Key: subject\n\n* One\r\n\r\nkey: a, b\r\n\n* Two says Key: no\n\nKey:c\nKeys: no\n"}
	if got := commit.Trailers("Key"); !slices.Equal(got, []string{"a, b", "c"}) {
		t.Errorf("got %q", got)
	}
}
