package gitsource_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

type files = gittest.Files

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t testing.TB, options gitsource.Options) *gitsource.Source {
	t.Helper()
	source := must(gitsource.Open(options))
	t.Cleanup(func() { _ = source.Close() })
	return source
}

func fetch(t testing.TB, source *gitsource.Source) *gitsource.Snapshot {
	t.Helper()
	snapshot, err := source.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func wantFile(t *testing.T, snapshot *gitsource.Snapshot, name, want string) {
	t.Helper()
	if got, err := snapshot.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s holds %.80q (%v), want %.80q", name, got, err, want)
	}
}

// wantError checks an error's text and hint, as a user would see them.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if got := failure.Describe("", err); !strings.Contains(got, want) {
		t.Errorf("got the error %q, want one with %q", got, want)
	}
}

func wantFetchError(t *testing.T, source *gitsource.Source, want string) {
	t.Helper()
	_, err := source.Fetch(t.Context())
	wantError(t, err, want)
}

func writeTemp(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(name, []byte(content), 0o600))
	return name
}

func run(t testing.TB, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return string(output)
}

// readAll reads each file below dir, and lists it as `git ls-tree -r` does, without modes.
func readAll(snapshot *gitsource.Snapshot, dir string) []string {
	var lines []string
	for _, entry := range must(snapshot.ReadDir(dir)) {
		if name := path.Join(dir, entry.Name); entry.Kind == gitsource.Dir {
			lines = append(lines, readAll(snapshot, name)...)
		} else {
			must(snapshot.ReadFile(name))
			lines = append(lines, entry.ID+" "+name)
		}
	}
	return lines
}

// longText is large and alike enough for Git to store its versions as deltas.
func longText(version int) string {
	var text strings.Builder
	for line := range 200 {
		fmt.Fprintf(&text, "key%d: %d\n", line, line*line)
	}
	return fmt.Sprintf("%sversion: %d\n", &text, version)
}

// importHistory fills the remote with release folders, and commits that change one each.
func importHistory(t testing.TB, repo *gittest.Repo, releases, commits int) {
	var stream strings.Builder
	write := func(release int, name, content string) {
		fmt.Fprintf(&stream, "M 100644 inline environments/prod/app%d/%s\ndata %d\n%s\n", release, name, len(content), content)
	}
	for n := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata 7\nChange\n", 1700000000+n)
		for release := 0; n == 0 && release < releases; release++ {
			write(release, "release.yaml", "chart: {path: /charts/app}\n")
			write(release, "values.yaml", fmt.Sprintf("name: app%d\n", release))
		}
		write(n*7%releases, "version.yaml", fmt.Sprintf("tag: v%d\n", n))
	}
	run(t, stream.String(), "git", "-C", repo.Bare, "fast-import", "--quiet")
}
