package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

type files = gittest.Files

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func failsWith(t *testing.T, err error, want string, temporary bool) {
	t.Helper()
	if got := failure.Describe("", err); !strings.Contains(got, want) || failure.IsTemporary(err) != temporary {
		t.Errorf("the error is %q (temporary: %t), want it to contain %q (temporary: %t)", got, failure.IsTemporary(err), want, temporary)
	}
}

func chartYAML(name, version, more string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: \"" + version + "\"\n" + more
}

// pack makes an archive, in which the files come in the order given.
func pack(namesAndContents ...string) []byte {
	var archive bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&archive, gzip.BestSpeed))
	entries := tar.NewWriter(zipped)
	for i := 0; i < len(namesAndContents); i += 2 {
		content := namesAndContents[i+1]
		must(0, entries.WriteHeader(&tar.Header{Name: namesAndContents[i], Mode: 0o644, Size: int64(len(content))}))
		must(entries.Write([]byte(content)))
	}
	must(0, entries.Close())
	must(0, zipped.Close())
	return archive.Bytes()
}

func archiveOf(name, version string) []byte {
	return pack(name+"/Chart.yaml", chartYAML(name, version, ""))
}

func tempFile(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(name, []byte(content), 0o600))
	return name
}

// commit returns the repository after a commit of the files.
func commit(t *testing.T, repo *gittest.Repo, changes files) *gitsource.Snapshot {
	repo.Commit("change", changes)
	source := must(gitsource.Open(gitsource.Options{URL: repo.Dir}))
	t.Cleanup(func() { source.Close() })
	return must(source.Fetch(t.Context()))
}

func link(repo *gittest.Repo, name, target string) {
	name = filepath.Join(repo.Dir, name)
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	must(0, os.Symlink(target, name))
}

func names(pkg *Package) string {
	var all []string
	for _, file := range pkg.Files {
		all = append(all, file.Name)
	}
	return strings.Join(all, " ")
}

// fetchWith loads a chart with a new store, as after a restart.
func fetchWith(t *testing.T, options Options, ref Ref) (*Package, error) {
	return must(NewStore(options)).Load(t.Context(), nil, ref)
}
