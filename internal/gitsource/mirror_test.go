package gitsource_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

// traffic counts what a repository's server is asked for.
type traffic struct{ lists, clones, increments atomic.Int32 }

func count(repo *gittest.Repo) *traffic {
	seen := &traffic{}
	repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		switch body := peek(r); {
		case r.Method == http.MethodGet:
			seen.lists.Add(1)
		case strings.Contains(body, "have "):
			seen.increments.Add(1)
		default:
			seen.clones.Add(1)
		}
		git.ServeHTTP(w, r)
	})
	return seen
}

func (seen *traffic) want(t *testing.T, lists, clones, increments int32) {
	t.Helper()
	if got := [3]int32{seen.lists.Swap(0), seen.clones.Swap(0), seen.increments.Swap(0)}; got != [3]int32{lists, clones, increments} {
		t.Errorf("lists, clones and increments are %v, want %d, %d and %d", got, lists, clones, increments)
	}
}

func peek(r *http.Request) string {
	body := must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

// cacheFiles lists files in the folders of a cache's clones.
func cacheFiles(cache, pattern string) []string {
	return must(filepath.Glob(filepath.Join(cache, "git/*/*", pattern)))
}

const packs = "clone.git/objects/pack/"

func TestFetchTakesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	options := gitsource.Options{URL: repo.URL, CacheDir: t.TempDir()}
	source := open(t, options)
	wantFetchError(t, source, "has no commit yet")
	repo.Push("First", files{"dir/a": longText(0)})
	seen := count(repo)
	first := fetch(t, source)
	if fetch(t, source) != first || source.Branch() != "main" {
		t.Errorf("an idle poll of branch %q gave a new snapshot", source.Branch())
	}
	seen.want(t, 2, 1, 0)

	for _, version := range []int{1, 2, 1, 0, 3} { // going back resends an object
		repo.Push("Change", files{"dir/a": longText(version)})
		wantFile(t, fetch(t, source), "dir/a", longText(version))
		seen.want(t, 1, 0, 1)
	}
	wantFile(t, first, "dir/a", longText(0))

	check(source.Close())
	clone := cacheFiles(options.CacheDir, "clone.git")[0]
	repo.Git("--git-dir", clone, "fsck", "--full")
	if got, want := repo.Git("--git-dir", clone, "rev-parse", "HEAD"), repo.Git("rev-parse", "HEAD"); got != want {
		t.Errorf("Git finds the clone at %s, want %s", got, want)
	}
	restarted := open(t, options)
	head := fetch(t, restarted)
	wantFile(t, head, "dir/a", longText(3))
	wantFile(t, must(head.At("HEAD~2")), "dir/a", longText(1))
	seen.want(t, 1, 0, 0)
	wantFetchError(t, open(t, gitsource.Options{URL: repo.URL, Branch: "mian"}), "did you mean main?")
}

func TestForcePush(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"a": "1"})
	dropped := repo.Push("Second", files{"a": "2"})
	source := open(t, gitsource.Options{URL: repo.URL})
	old := fetch(t, source)
	for content, rewrite := range map[string][]string{"1": {"reset", "--hard", dropped + "~"}, "2": {"checkout", "--orphan", "new", dropped}} {
		repo.Git(rewrite...)
		repo.Commit("Rewritten", files{"b": content})
		repo.Git("push", "--quiet", "--force", "origin", "HEAD:main")
		repo.Git("-C", repo.Bare, "gc", "--quiet", "--prune=now")
		head := fetch(t, source)
		if wantFile(t, head, "a", content); must(head.Contains(dropped)) {
			t.Error("the head contains the commit that was dropped")
		}
	}
	wantFile(t, old, "a", "2")
}

func TestDamagedCloneIsMadeAfresh(t *testing.T) {
	t.Parallel()
	flip := func(name string) error {
		data := must(os.ReadFile(name))
		data[len(data)/2] ^= 1
		return errors.Join(os.WriteFile(name, data, 0o600), os.Chtimes(name, time.Time{}, time.Now().Add(time.Second)))
	}
	repo := gittest.New(t)
	version := 0
	for _, c := range []struct {
		pattern string
		damage  func(string) error
	}{
		{packs + "*.pack", flip}, {packs + "*.idx", flip}, {packs + "*.pack", os.Remove}, {packs + "*.idx", os.Remove}, {"..", os.RemoveAll},
		{packs + "*", func(name string) error { return os.Truncate(name, 9) }},
	} {
		for _, restart := range []bool{false, true} {
			options := gitsource.Options{URL: repo.URL, CacheDir: t.TempDir()}
			if version == 0 {
				repo.Push("First", files{"same": longText(0)})
			}
			source := open(t, options)
			fetch(t, source)
			for _, name := range cacheFiles(options.CacheDir, c.pattern) {
				check(c.damage(name))
			}
			if restart {
				check(source.Close())
				source = open(t, options)
			}
			version++
			repo.Push("Change", files{"a": longText(version)})
			seen := count(repo)
			readAll(fetch(t, source), "")
			seen.want(t, 1, 1, 0)
			if got := append(cacheFiles(options.CacheDir, "*"), cacheFiles(options.CacheDir, packs+"*")...); len(got) != 4 {
				t.Errorf("the cache holds %v", got)
			}
		}
	}
}

func TestSilentDamageFailsOneReadAndHeals(t *testing.T) {
	t.Parallel()
	repo, cache := gittest.New(t), t.TempDir()
	repo.Push("First", files{"a": longText(0)})
	source := open(t, gitsource.Options{URL: repo.URL, CacheDir: cache})
	snapshot := fetch(t, source)
	name := cacheFiles(cache, packs+"*.pack")[0]
	data, written := must(os.ReadFile(name)), must(os.Stat(name)).ModTime()
	data[len(data)/2] ^= 1
	check(errors.Join(os.WriteFile(name, data, 0o600), os.Chtimes(name, written, written)))
	if _, err := snapshot.ReadFile("a"); !failure.IsTemporary(err) {
		t.Errorf("reading the damaged file gives %v", err)
	}
	if fetch(t, source) == snapshot {
		t.Error("nothing tells the caller to read again")
	}
	wantFile(t, snapshot, "a", longText(0))
}

func TestWornCloneIsReplaced(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	options := gitsource.Options{URL: repo.URL, CacheDir: t.TempDir()}
	repo.Push("First", files{"a": "1", "large": strings.Repeat(longText(0), 20)})
	source := open(t, options)
	fetch(t, source)
	check(source.Close())
	pack := strings.TrimSuffix(cacheFiles(options.CacheDir, packs+"*.pack")[0], ".pack")
	for n := range 300 {
		for _, ending := range []string{".pack", ".idx"} {
			check(os.Link(pack+ending, fmt.Sprint(pack, n, ending)))
		}
	}

	source, seen := open(t, options), count(repo)
	old := fetch(t, source)
	seen.want(t, 1, 0, 0)
	repo.Write(files{"a": "2", "large": ""})
	repo.Git("commit", "--quiet", "--all", "--amend", "--no-edit")
	repo.Git("push", "--quiet", "--force")
	wantFile(t, fetch(t, source), "a", "2")
	seen.want(t, 1, 1, 0)
	if _, err := old.At(strings.Repeat("a", 7)); !errors.Is(err, gitsource.ErrUnknownCommit) {
		t.Errorf("an unknown commit gives %v", err)
	}
	wantFile(t, old, "large", strings.Repeat(longText(0), 20))
	if wantFile(t, old, "a", "1"); len(cacheFiles(options.CacheDir, packs+"*.pack")) != 1 {
		t.Error("the old pack is still there")
	}
}

func TestSourcesShareACacheFolder(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	options := gitsource.Options{URL: repo.URL, CacheDir: t.TempDir()}
	one, other, seen := open(t, options), open(t, options), count(repo)
	for version := range 3 {
		repo.Push("Change", files{"a": longText(version)})
		wantFile(t, fetch(t, one), "a", longText(version))
		wantFile(t, fetch(t, other), "a", longText(version))
	}
	seen.want(t, 6, 2, 4)
}

func TestServersWithOtherCapabilities(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hidden  []string
		refuses func(request string) bool
	}{
		"has no multi_ack":     {hidden: []string{"multi_ack_detailed", "multi_ack"}},
		"has no options":       {hidden: []string{"multi_ack_detailed", "multi_ack", "side-band-64k", "thin-pack", "ofs-delta"}},
		"insists on multi_ack": {refuses: func(request string) bool { return !strings.Contains(request, "multi_ack") }},
		"can only clone":       {refuses: func(request string) bool { return strings.Contains(request, "have ") }},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				if r.Method == http.MethodPost && c.refuses != nil && c.refuses(peek(r)) {
					http.Error(w, "no", http.StatusBadRequest)
					return
				}
				rewrite(w, r, git, func(body []byte) []byte {
					for _, name := range c.hidden {
						body = bytes.Replace(body, []byte(name), bytes.ToUpper([]byte(name)), 1)
					}
					return body
				})
			})
			source := open(t, gitsource.Options{URL: repo.URL})
			for version := range 3 {
				repo.Push("Change", files{"a": longText(version)})
				wantFile(t, fetch(t, source), "a", longText(version))
			}
		})
	}
}

func rewrite(w http.ResponseWriter, r *http.Request, git http.Handler, change func([]byte) []byte) {
	recorded := httptest.NewRecorder()
	git.ServeHTTP(recorded, r)
	w.Header().Set("Content-Type", recorded.Header().Get("Content-Type"))
	_, _ = w.Write(change(recorded.Body.Bytes()))
}

func TestFaultyServerLosesNothing(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"a": "1"})
	source := open(t, gitsource.Options{URL: repo.URL, CacheDir: t.TempDir()})
	first := fetch(t, source)
	repo.Push("Second", files{"a": longText(2)})
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for _, percent := range []int{0, 5, 50, 85} { // a later cut may take only the progress text behind the pack
			repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				rewrite(w, r, git, func(body []byte) []byte {
					if r.Method != method {
						return body
					}
					return body[:len(body)*percent/100]
				})
			})
			if _, err := source.Fetch(t.Context()); !failure.IsTemporary(err) {
				t.Errorf("%s cut off at %d%% gives %v", method, percent, err)
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	repo.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := source.Fetch(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a hanging server gives %v", err)
	}
	wantFile(t, first, "a", "1")
	seen := count(repo)
	wantFile(t, fetch(t, source), "a", longText(2))
	seen.want(t, 1, 0, 1)
}

func TestFullDiskFailsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	repo, cache := gittest.New(t), t.TempDir()
	repo.Push("First", files{"a": "1"})
	source := open(t, gitsource.Options{URL: repo.URL, CacheDir: cache})
	first := fetch(t, source)
	check(os.Symlink("/dev/full", filepath.Join(cacheFiles(cache, "")[0], "incoming"))) // it goes with the failed download
	repo.Push("Second", files{"a": "2"})
	wantFetchError(t, source, "no space left on device\n  hint: make room")
	wantFile(t, first, "a", "1")
	wantFile(t, fetch(t, source), "a", "2")
}

func TestLargeFetchIsAddedToTheClone(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Push("First", files{"a": "1"})
	source, seen := open(t, gitsource.Options{URL: repo.URL}), count(repo)
	first := fetch(t, source)
	var noise strings.Builder
	for n := range 20_000 {
		fmt.Fprintf(&noise, "%x", sha256.Sum256(fmt.Append(nil, n)))
	}
	repo.Push("Large", files{"a": noise.String()})
	wantFile(t, fetch(t, source), "a", noise.String())
	wantFile(t, first, "a", "1")
	fetch(t, source)
	seen.want(t, 3, 1, 1)
}
