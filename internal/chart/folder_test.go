package chart

import (
	"slices"
	"strings"
	"testing"

	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

func TestFolderIsReadAsHelmReadsIt(t *testing.T) {
	repo := gittest.New(t)
	link(repo, "web/templates/shared", "../../shared")
	link(repo, "web/broken.bak", "nowhere")
	snapshot := commit(t, repo, files{
		"web/Chart.yaml": "\ufeff" + chartYAML("web", "1.0.0", "appVersion: v2"), "web/.helmignore": "*.bak\r\nci/\r\n",
		"web/ci/a.yaml": "a", "web/old.bak": "a", "web/templates/.a.swp": "a", "web/templates/a.yaml": "a", "shared/b.yaml": "b",
	})
	store := must(NewStore(Options{}))
	pkg := must(store.Load(t.Context(), snapshot, Ref{Path: "web"}))
	equal(t, names(pkg), ".helmignore Chart.yaml templates/a.yaml templates/shared/b.yaml")
	equal(t, pkg.Name+pkg.Version+pkg.AppVersion, "web1.0.0v2")

	ignored := must(store.Load(t.Context(), commit(t, repo, files{"web/ci/a.yaml": "new"}), Ref{Path: "web"}))
	equal(t, ignored.Digest, pkg.Digest)
	linked := must(store.Load(t.Context(), commit(t, repo, files{"shared/b.yaml": "new"}), Ref{Path: "web"}))
	equal(t, linked.Digest == pkg.Digest, false)
}

// statsOnly notes Stat calls, and has nothing to read.
type statsOnly struct {
	gitsource.Files
	snapshot *gitsource.Snapshot
	paths    []string
}

func (s *statsOnly) Stat(name string) (gitsource.Entry, error) {
	s.paths = append(s.paths, name)
	return s.snapshot.Stat(name)
}

func TestDependencies(t *testing.T) {
	server := newRepository(t, false)
	server.publish("db", "1.1.0", "1.2.0")
	server.publish("queue", "2.0.0")
	repo := gittest.New(t)
	snapshot := commit(t, repo, files{
		"web/Chart.yaml": chartYAML("web", "1.0.0", strings.ReplaceAll(`dependencies:
- {name: lib, version: 1.x, repository: file://../lib}
- {name: db, version: 1.x, repository: $URL, alias: a}
- {name: db, version: 1.x, repository: $URL/, alias: b}
- {name: queue, version: 2.0.0, repository: "@mine"}
- {name: packed, version: 1.0.0, repository: $URL}
- {name: unpacked, version: 1.0.0}`, "$URL", server.URL)),
		"web/Chart.lock":               "dependencies: [{name: db, version: 1.1.0, repository: " + server.URL + "}]",
		"web/charts/p.tgz":             string(archiveOf("packed", "1.0.0")),
		"web/charts/folder/Chart.yaml": chartYAML("unpacked", "1.0.0", ""),
		"lib/Chart.yaml":               chartYAML("lib", "1.5.0", "dependencies: [{name: base, repository: file://../base}]"),
		"base/Chart.yaml":              chartYAML("base", "1.0.0", ""),
	})
	store := must(NewStore(Options{CredentialsFile: tempFile(t, "repositories: [{name: mine, url: "+server.URL+"}]")}))
	pkg := must(store.Load(t.Context(), snapshot, Ref{Path: "web"}))
	equal(t, names(pkg), "Chart.lock Chart.yaml charts/folder/Chart.yaml charts/p.tgz "+
		"charts/lib-1.5.0/Chart.yaml charts/lib-1.5.0/charts/base-1.0.0/Chart.yaml charts/db-1.1.0.tgz charts/queue-2.0.0.tgz")
	equal(t, len(must(pkg.Parse()).Dependencies()), 5)

	again := &statsOnly{snapshot: snapshot}
	equal(t, must(store.Load(t.Context(), again, Ref{Path: "web"})), pkg)
	equal(t, strings.Join(slices.Sorted(slices.Values(again.paths)), " "), "base lib web")

	changed := must(store.Load(t.Context(), commit(t, repo, files{"base/values.yaml": "a: 1"}), Ref{Path: "web"}))
	equal(t, changed.Digest == pkg.Digest, false)
}

func TestBadFolders(t *testing.T) {
	needs := func(dependency string) string { return chartYAML("a", "1.0.0", "dependencies: ["+dependency+"]") }
	repo := gittest.New(t)
	link(repo, "escape/a", "../../outside")
	link(repo, "loop/a", ".")
	link(repo, "loop/b", ".")
	repo.Commit("charts", files{
		"plain/a.yaml":        "a",
		"syntax/Chart.yaml":   "name: a\nb: c: d",
		"future/Chart.yaml":   "apiVersion: v3",
		"lfs/Chart.yaml":      needs("{name: b}"),
		"lfs/charts/b.tgz":    "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
		"missing/Chart.yaml":  needs("{name: b}"),
		"outside/Chart.yaml":  needs("{name: b, repository: file://../../b}"),
		"cycle/Chart.yaml":    needs("{name: a, repository: file://../cycle}"),
		"unlocked/Chart.yaml": needs("{name: b, version: 2.x, repository: https://charts.invalid}"),
		"unlocked/Chart.lock": "dependencies: [{name: b, version: 1.0.0, repository: https://charts.invalid}]",
		"other/Chart.yaml":    needs("{name: b, version: 2.x, repository: file://../b}"),
		"b/Chart.yaml":        chartYAML("b", "1.0.0", ""),
		"bomb.tgz":            string(pack("a/zeros", strings.Repeat("0", MaxSize+1))),
	})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+repo.Git("rev-parse", "HEAD")+",module")
	repo.Git("commit", "-m", "submodule")
	source := must(gitsource.Open(gitsource.Options{URL: repo.Dir}))
	defer source.Close()
	snapshot := must(source.Fetch(t.Context()))
	for dir, want := range map[string]string{
		"nothing":  "nothing: no such file or folder",
		"plain":    "plain: the folder has no Chart.yaml",
		"syntax":   "syntax/Chart.yaml:2: mapping values",
		"future":   `apiVersion is "v3"`,
		"lfs":      "lfs/charts/b.tgz: is a Git LFS pointer",
		"module":   "submodule",
		"missing":  "dependency b has no repository and is not in charts/",
		"outside":  "outside the repository",
		"escape":   "out of the repository",
		"loop":     "link",
		"cycle":    "cycle -> cycle",
		"unlocked": "helm dependency update unlocked",
		"other":    "it depends on b 2.x, but b holds b 1.0.0",
		"bomb.tgz": "larger than the limit of 50 MiB",
	} {
		_, err := must(NewStore(Options{})).Load(t.Context(), snapshot, Ref{Path: dir})
		failsWith(t, err, want, false)
	}
}
