package gitsource_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

func TestPathsAreTheSameInCommitsAndOnDisk(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Write(files{
		"a/file": "text", "a.b": "", "a-b/ü n": "non-ASCII",
		"lfs.tgz": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
		"large":   strings.Repeat("x", gitsource.MaxFileSize+1),
	})
	for link, target := range map[string]string{
		"folder": "a", "a/up": "../a-b/ü n", "a-b/through": "../folder/../a/file",
		"out": "../work/a/file", "absolute": filepath.Join(repo.Dir, "a/file"), "dangling": "nothing", "loop": "loop",
	} {
		check(os.Symlink(target, filepath.Join(repo.Dir, link)))
	}
	repo.Git("init", "--quiet", "module")
	repo.Git("-C", "module", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--quiet", "--allow-empty", "-m", "x")
	repo.Push("First", nil)

	for name, options := range map[string]gitsource.Options{
		"folder": {URL: repo.Dir}, "disk": {URL: repo.Dir, Uncommitted: true}, "remote": {URL: repo.URL},
	} {
		t.Run(name, func(t *testing.T) {
			s := fetch(t, open(t, options))
			for name, want := range map[string]string{"a/file": "text", "a.b": "", "folder/up": "non-ASCII", "a-b/through": "text"} {
				wantFile(t, s, name, want)
			}
			for name, want := range map[string]string{
				"out": "leads out of the repository", "absolute": "leads out", "../work/a/file": "leads out",
				"dangling": `to "nothing", which doesn't exist`, "loop": "circle", "a": "is a folder",
				"lfs.tgz": "Git LFS", "large": "large: is larger than the limit of 32 MiB", "module/Chart.yaml": "module: is a Git submodule",
			} {
				_, err := s.ReadFile(name)
				if wantError(t, err, want); errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%s passes for absent", name)
				}
			}
			for _, name := range []string{"nothing", "folder/nothing", "a/file/below", ".git/config"} {
				if _, err := s.Stat(name); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("Stat(%s) gives %v", name, err)
				}
			}
			if got, want := must(s.Stat("folder")), repo.Git("rev-parse", "HEAD:a"); got.ID != want || got.Kind != gitsource.Dir {
				t.Errorf("the link leads to %v, want the folder %s", got, want)
			}
		})
	}
}

func TestUncommittedShowsWhatGitWouldCommit(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	source := open(t, gitsource.Options{URL: repo.Dir, Uncommitted: true})
	repo.Write(files{"kept.log": "tracked", "dir/a": "1", "gone/b": "2"})
	wantFile(t, fetch(t, source), "dir/a", "1")
	wantFetchError(t, open(t, gitsource.Options{URL: repo.Dir}), "has no commit yet")

	repo.Commit("First", nil)
	first := fetch(t, source)
	wantFile(t, first, "dir/a", "1")
	if fetch(t, source) != first {
		t.Error("a new snapshot though nothing changed")
	}
	repo.Write(files{"dir/a": "2"})
	wantFile(t, fetch(t, source), "dir/a", "2")

	repo.Write(files{".gitignore": "*.log\r\n/build/\n", "dir/.gitignore": "!own.log\n", "dir/own.log": "", "dir/x.log": "",
		"build/out": "", "gone/b": gittest.Deleted, "gone/only.log": "", "run": ""})
	check(os.Chmod(filepath.Join(repo.Dir, "run"), 0o700))
	edited := fetch(t, source)
	wantFile(t, fetch(t, open(t, gitsource.Options{URL: repo.Dir})), "dir/a", "1")
	repo.Git("add", "--all")
	if got, want := must(edited.Stat("")).ID, repo.Git("write-tree"); got != want {
		t.Errorf("the tree is %s, and Git's %s: %v", got, want, readAll(edited, ""))
	}
}

func TestWithGivesTheTreeThatGitWould(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit("First", files{"a/one": "1", "a/two": "2", "b/c/only": "3"})
	before := fetch(t, open(t, gitsource.Options{URL: repo.Dir}))
	after := before.With(map[string][]byte{"a/one": []byte("new"), "b/c/only": nil}).With(map[string][]byte{"a.d/e/f": {}})
	repo.Commit("Second", files{"a/one": "new", "b/c/only": gittest.Deleted, "a.d/e/f": ""})
	if got, want := must(after.Stat(".")).ID, repo.Git("rev-parse", "HEAD^{tree}"); got != want {
		t.Errorf("the tree is %s, and Git's %s", got, want)
	}
	if _, err := after.Stat("b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an emptied folder gives %v", err)
	}
	wantFile(t, before, "a/one", "1")
}

func TestKindsOfFolder(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"deploy/a": "main", ".gitignore": "ignored\n"})
	linked, shared, plain := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "shared"), writeTemp(t, "plain")
	repo.Git("worktree", "add", "--quiet", "-b", "side", linked)
	check(os.WriteFile(filepath.Join(linked, "deploy/a"), []byte("side"), 0o600))
	repo.Git("-C", linked, "commit", "--quiet", "-am", "Side")
	repo.Git("clone", "--quiet", "--shared", repo.Dir, shared)
	repo.Write(files{"ignored/a": "ignored"})
	for _, c := range []struct {
		options            gitsource.Options
		file, want, prefix string
	}{
		{gitsource.Options{URL: filepath.Join(repo.Dir, "deploy")}, "deploy/a", "main", "deploy"},
		{gitsource.Options{URL: repo.Dir, Branch: "side", Uncommitted: true}, "deploy/a", "side", ""},
		{gitsource.Options{URL: linked}, "deploy/a", "side", ""},
		{gitsource.Options{URL: shared, Branch: "side"}, "deploy/a", "side", ""},
		{gitsource.Options{URL: "file://" + repo.Bare, Uncommitted: true}, "deploy/a", "main", ""},
		{gitsource.Options{URL: filepath.Dir(plain), Uncommitted: true}, "file", "plain", ""},
		{gitsource.Options{URL: filepath.Join(repo.Dir, "ignored"), Uncommitted: true}, "ignored/a", "ignored", "ignored"},
	} {
		source := open(t, c.options)
		if wantFile(t, fetch(t, source), c.file, c.want); source.Prefix() != c.prefix {
			t.Errorf("%s has the prefix %q", c.options.URL, source.Prefix())
		}
	}
}

func TestFolderFollowsARepack(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	importHistory(t, repo, 40, 200)
	source := open(t, gitsource.Options{URL: repo.Bare})
	old := fetch(t, source)
	repo.Git("pull", "--quiet")
	repo.Push("Loose", files{"new": "loose"})
	wantFile(t, fetch(t, source), "new", "loose")
	repo.Push("Packed", files{"new": "packed"})
	repo.Git("-C", repo.Bare, "-c", "repack.useDeltaBaseOffset=false", "gc", "--quiet", "--prune=now")
	wantFile(t, fetch(t, source), "new", "packed")

	var readers sync.WaitGroup
	for _, ref := range []string{"HEAD", "HEAD~77", "HEAD~199"} {
		want := strings.Split(repo.Git("ls-tree", "-r", "--format=%(objectname) %(path)", strings.Replace(ref, "HEAD", old.Commit().Hash, 1)), "\n")
		readers.Go(func() {
			if got := readAll(must(old.At(ref)), ""); !slices.Equal(got, want) {
				t.Errorf("%s has %v, want %v", ref, got, want)
			}
		})
	}
	readers.Wait()
}

func TestFolderAfterGitMaintenance(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	head := repo.Commit("First", files{"a": strings.Repeat(longText(0), 20)})
	repo.Git("maintenance", "run", "--quiet", "--task=loose-objects")
	repo.Git("prune-packed")
	if len(must(filepath.Glob(filepath.Join(repo.Dir, ".git/objects/pack/loose-*.pack")))) != 1 {
		t.Fatal("Git made no pack named loose-*")
	}
	snapshot := fetch(t, open(t, gitsource.Options{URL: repo.Dir}))
	wantFile(t, must(snapshot.At(head[:9])), "a", strings.Repeat(longText(0), 20))
}
