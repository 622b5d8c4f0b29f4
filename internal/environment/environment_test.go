package environment

import (
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/testbed/gittest"
)

type files = gittest.Files

const (
	prod   = "environments/prod/"
	web    = prod + "web/"
	source = "chart: {path: /charts/app}\n"
)

func open(t testing.TB, dir string, uncommitted bool) *gitsource.Source {
	t.Helper()
	s, err := gitsource.Open(gitsource.Options{URL: dir, Uncommitted: uncommitted})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func fetch(t testing.TB, s *gitsource.Source) Repository {
	t.Helper()
	snapshot, err := s.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return Repository{Snapshot: snapshot}
}

func with(repo Repository, changes files) Repository {
	overlay := map[string][]byte{}
	for name, text := range changes {
		if overlay[name] = []byte(text); text == gittest.Deleted {
			overlay[name] = nil
		}
	}
	repo.Snapshot = repo.Snapshot.With(overlay)
	return repo
}

// repository has a chart, the release prod/web, and the changes.
func repository(t testing.TB, changes files) Repository {
	all := files{"charts/app/Chart.yaml": "name: app", web + "release.yaml": source}
	maps.Copy(all, changes)
	return with(fetch(t, open(t, t.TempDir(), true)), all)
}

func load(t testing.TB, l *Loader, repo Repository, cluster string) (*Environment, *Release) {
	t.Helper()
	env, err := l.Load(repo, "prod", cluster)
	if err != nil {
		t.Fatal(err)
	}
	release, err := env.Release("web")
	if err != nil {
		t.Fatal(err)
	}
	return env, release
}

func paths(layers []Layer) string {
	var all []string
	for _, layer := range layers {
		all = append(all, strings.TrimPrefix(layer.Path, web))
	}
	return strings.Join(all, " ")
}

func TestLayers(t *testing.T) {
	for name, row := range map[string]struct {
		files         files
		cluster, want string
	}{
		"conventional": {files{
			prod + "environment.yml": "clusters: {eu: {}, us: }", "base/web/values.yaml": "", "base/web/values.eu.yml": "", "base/web/other.yaml": "",
			web + "secrets.eu.yaml": "", web + "secrets.sops.yaml": "", web + "version.yml": "", web + "values.eu.yaml": "", web + "values.us.yaml": "",
			web + "secrets.us.sops.yaml": "", web + "values.yaml": "", web + "values.yaml.gotmpl": "", web + "README.md": "", web + ".sops.yaml": "",
		}, "eu", "base/web/values.yaml base/web/values.eu.yml values.yaml values.yaml.gotmpl values.eu.yaml version.yml secrets.sops.yaml secrets.eu.yaml"},
		"listed": {files{
			web + "release.yaml": source + "values: [more/a.yaml, /common.yaml, ../shared/b.yaml, ../db/c.yaml]", web + "more/a.yaml": "", "common.yaml": "",
			prod + "shared/b.yaml": "", prod + "db/c.yaml": "", prod + "db/release.yaml": source, "base/web/values.yaml": "",
		}, "", "more/a.yaml common.yaml environments/prod/shared/b.yaml environments/prod/db/c.yaml"},
		"none":               {files{web + "release.yaml": source + "values: []", "base/web/values.yaml": ""}, "", ""},
		"unlisted cluster":   {files{web + "values.eu.yaml": ""}, "eu", "values.eu.yaml"},
		"read by a template": {files{web + "values.yaml.gotmpl": `a: {{ readFile "a.yaml" }}`, web + "a.yaml": ""}, "", "values.yaml.gotmpl"},
		"perhaps read":       {files{web + "values.yaml.gotmpl": `a: {{ .Vars.file | readFile }}`, web + "a.yaml": ""}, "", "values.yaml.gotmpl"},
		"patch and manifests": {files{
			web + "release.yaml": "manifests: ./objects\npatches: [{path: p.yaml}]", web + "p.yaml": "a: 1", web + "objects/a.yaml": "", web + "bases/b.yaml": "",
		}, "", ""},
		"folder without YAML": {files{prod + "docs/notes.md": "", prod + "README.md": ""}, "", ""},
	} {
		env, release := load(t, NewLoader(), repository(t, row.files), row.cluster)
		if got := paths(release.Layers); got != row.want {
			t.Errorf("%s: got %s, want %s", name, got, row.want)
		}
		for _, r := range env.Releases {
			if r.Err != nil {
				t.Errorf("%s: %v", name, r.Err)
			}
		}
	}
}

func TestDefaultsComeFromTheEnvironment(t *testing.T) {
	env, release := load(t, NewLoader(), repository(t, files{
		prod + "environment.yaml": "id: shop-prod\nnamespace: shop\ntimeout: 1m\nwait: false\nadopt: true\nonFailure: revert\n" +
			"drift: {mode: off, schedule: '@every 1h', ignore: [{paths: [/a]}]}\nvars: {a: {b: 1, c: 1}}\nclusters: {eu: {vars: {a: {c: 2}}}}\n" +
			`windows: [{allow: "CRON_TZ=Europe/Berlin 0 9 * * 1-4", for: 8h}]`,
		web + "release.yaml": "chart: {repo: oci://r.example.com/charts, name: web, version: 1.10}\nadopt: false\nhistory: 3\ndrift: {mode: report}",
	}), "eu")
	want := Settings{
		Timeout: time.Minute, Hooks: true, CRDs: true, History: 3, OnFailure: Revert,
		Drift: Drift{Mode: DriftReport, Ignore: []Ignore{{Paths: []string{"/a"}}}},
	}
	vars := map[string]any{"a": map[string]any{"b": int64(1), "c": int64(2)}}
	if diff := cmp.Diff(want, release.Settings) + cmp.Diff(vars, release.Vars); diff != "" || release.Err != nil {
		t.Error(release.Err, diff)
	}
	if env.ID != "shop-prod" || release.Namespace != "shop" || release.Name != "web" || release.Chart.Version != "1.10" || env.Windows[0].For != 8*time.Hour {
		t.Errorf("got %+v and %+v", env, release)
	}
}

func TestPathsStartAtTheRootAndMayRiseAboveIt(t *testing.T) {
	repo := repository(t, files{"deploy/" + web + "release.yaml": "chart: {path: /../charts/app}", "deploy/base/web/values.yaml": ""})
	repo.Root = "deploy"
	if _, r := load(t, NewLoader(), repo, ""); r.Err != nil || r.Chart.Path != "charts/app" || paths(r.Layers) != "deploy/base/web/values.yaml" {
		t.Errorf("got %+v", r)
	}
}

func TestABrokenReleaseHasOneErrorForEachFault(t *testing.T) {
	release := func(text string) files { return files{web + "release.yaml": text} }
	for want, changes := range map[string]files{
		`release.yaml:1: unknown key "chrat" | did you mean chart?`:        release("chrat: {path: /charts/app}"),
		`release.yaml:3: unknown key "versi0n" | did you mean version?`:    release("chart:\n  repo: https://x\n  versi0n: 1\n  name: a"),
		`release.yaml:1: chart must be a map | write chart: {path`:         release("chart: charts/app"),
		`release.yaml:2: values must be a list | it lists files`:           release(source + "values: {a: 1}"),
		`release.yaml: the release has no source`:                          release("# nothing"),
		`release.yaml:2: a release has either`:                             release(source + "manifests: ."),
		`release.yaml:1: a chart with a path takes no`:                     release("chart: {path: /charts/app, version: 1}"),
		`release.yaml:1: the chart has no version`:                         release("chart: {repo: https://x, name: a}"),
		`release.yaml:1: the chart's repo has credentials`:                 release("chart: {repo: 'https://u:p@x', name: a, version: 1}"),
		`release.yaml:1: the chart's digest is malformed`:                  release("chart: {repo: oci://x, name: a, version: 1, digest: abc}"),
		`release.yaml:1: the path ../../../../x leaves the repository`:     release("chart: {path: ../../../../x}"),
		`release.yaml:2: the path /../x leaves the repository`:             release(source + "values: [/../x]"),
		`web/charts/app doesn't exist | a path from the root starts`:       release("chart: {path: charts/app}"),
		`is not a valid release name`:                                      release(source + "name: " + strings.Repeat("a", 54)),
		`release.yaml:2: "Shop" is not a valid namespace`:                  release(source + "namespace: Shop"),
		`release.yaml:2: onFailure is "rollback"; it must be one of hold,`: release(source + "onFailure: rollback"),
		`release.yaml:2: "spec.replicas" is not a JSON pointer`:            release(source + "drift: {ignore: [{paths: [spec.replicas]}]}"),
		`release.yaml:2: a patch needs either`:                             release(source + "patches: [{target: {kind: A}}]"),
		`release.yaml:2: the pin "main" is not a commit's hash`:            release(source + "pin: main"),
		`release.yaml:3: dependsOn names "wbe"`:                            release(source + "dependsOn:\n- wbe"),
		`release.yaml:2: dependsOn forms a cycle through web`:              release(source + "dependsOn: [web]"),
		`the folder other is release prod/web too`:                         {prod + "other/release.yaml": source + "name: web"},
		`value.yaml: nothing uses this file | did you mean values.yaml?`:   {web + "value.yaml": ""},
		`values.json: nothing uses this file`:                              {web + "values.json": "{}"},
		`more/a.yaml: nothing uses this file`:                              {web + "more/a.yaml": ""},
		`values.eu.yaml: nothing uses this file | environment.yaml lists`:  {web + "values.eu.yaml": ""},
		`version.yaml: nothing uses this file | the values: list`:          {web + "release.yaml": source + "values: []", web + "version.yaml": ""},
		`values.yaml: nothing uses this file | manifests take no values`:   {web + "release.yaml": "manifests: /charts", web + "values.yaml": ""},
		`values.yml: values.yaml exists too`:                               {web + "values.yaml": "", web + "values.yml": ""},
		`values.yaml: the folder has this file but no release.yaml`:        {web + "release.yaml": gittest.Deleted, web + "values.yaml": ""},
		`no release.yaml | did you mean release.yaml?`:                     {web + "release.yaml": gittest.Deleted, web + "Release.YAML": source},
		`no release.yaml | a release's folder lies directly`:               {web + "release.yaml": gittest.Deleted, web + "a/release.yaml": source},
		`release.yaml: is a Git LFS pointer`:                               release("version https://git-lfs.github.com/spec/v1\n"),
	} {
		_, r := load(t, NewLoader(), repository(t, changes), "")
		if all := failure.All(r.Err); len(all) != 1 || !strings.Contains(all[0].Error()+" | "+all[0].Hint, want) {
			t.Errorf("got %s\nwant %s", failure.Describe("", r.Err), want)
		}
	}
}

func TestOnlyTheReleasesInACycleAreBroken(t *testing.T) {
	changes := files{}
	for folder, needs := range map[string]string{"a": "b", "b": "c, web", "c": "a", "d": "a", "e": "d, web"} {
		changes[prod+folder+"/release.yaml"] = source + "dependsOn: [" + needs + "]"
	}
	env, _ := load(t, NewLoader(), repository(t, changes), "")
	for _, r := range env.Releases {
		if (r.Err != nil) != strings.Contains("abc", r.Folder) {
			t.Errorf("%s: %v", r.Folder, r.Err)
		}
	}
}

func TestABrokenEnvironmentDoesNotLoad(t *testing.T) {
	for text, want := range map[string]string{
		"format: 2\nnew: key":                     "environment.yaml:1: format 2 is newer",
		"id: Shop_Prod":                           `:1: "Shop_Prod" is not a valid id`,
		"clusters: {eu: {}}":                      "lists clusters, and none is chosen",
		"clusters: [eu]":                          ":1: clusters must be a map",
		"promoteFrom: prod":                       ":1: an environment can't be promoted from itself",
		"drift:\n  schedule: daily":               `:2: the schedule "daily" is invalid`,
		"drift: {schedule: CRON_TZ=UTC}":          "has only a time zone",
		"drift: {schedule: 'TZ=Mars * * * * *'}":  "is invalid",
		"drift: {schedule: '0 0 30 2 *'}":         "never comes",
		"windows:\n- {for: 1h}":                   ":2: a window needs either allow or deny",
		"windows: [{deny: '@daily'}]":             "a window has no length",
		"windows: [{deny: '@every 1h', for: 1m}]": "no fixed start",
		"pin: abcdef1":                            `unknown key "pin"`,
	} {
		_, err := NewLoader().Load(repository(t, files{prod + "environment.yaml": text}), "prod", "")
		if len(failure.All(err)) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	repo := repository(t, files{"environments/empty/environment.yaml": "", prod + "enviroment.yaml": "id: x"})
	for name, want := range map[string]error{"empty": ErrEmpty, "prd": ErrMissing} {
		if _, err := NewLoader().Load(repo, name, ""); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := Read(repo, "prod"); !strings.Contains(failure.Describe("", err), "did you mean environment.yaml?") {
		t.Errorf("a misspelt environment.yaml: %v", err)
	}
}

func symlink(t *testing.T, r *gittest.Repo, name, target string) {
	t.Helper()
	name = filepath.Join(r.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.Symlink(target, name)); err != nil {
		t.Fatal(err)
	}
}

func TestAFolderThatCannotBeReadIsNotRemoved(t *testing.T) {
	r := gittest.New(t)
	symlink(t, r, prod+"dangling", "gone")
	symlink(t, r, prod+"outside", "/etc")
	symlink(t, r, prod+"link/release.yaml", "gone.yaml")
	symlink(t, r, web+"values.yaml", "gone.yaml")
	first := r.Commit("one", files{"charts/app/Chart.yaml": "", web + "release.yaml": source, prod + "damaged/release.yaml": source + "# damaged"})
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+first+","+prod+"submodule")
	r.Git("commit", "-m", "two")
	tree := r.Git("rev-parse", "HEAD:"+prod+"damaged")
	if err := os.Remove(filepath.Join(r.Dir, ".git/objects", tree[:2], tree[2:])); err != nil {
		t.Fatal(err)
	}
	env, _ := load(t, NewLoader(), fetch(t, open(t, r.Dir, false)), "")
	var broken []string
	for _, release := range env.Releases {
		if release.Err != nil {
			broken = append(broken, release.Folder)
		}
	}
	if diff := cmp.Diff([]string{"damaged", "dangling", "link", "outside", "submodule", "web"}, broken); diff != "" {
		t.Error(diff)
	}
}

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]string{"prod": "prod", "prod/": "prod", "prod/web/": "prod/web", "": "", "/web": "", "a/b/c": "", "../x": ""} {
		if got, err := ParseTarget(text); got.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

var update = flag.Bool("update", false, "write the schemas")

func TestSchemasAreCurrent(t *testing.T) {
	schemas, err := Schemas()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range schemas {
		name = "../../schemas/" + name
		if *update {
			err = os.WriteFile(name, want, 0o644)
		}
		if got, _ := os.ReadFile(name); err != nil || string(got) != string(want) {
			t.Errorf("%s is out of date (%v); run go test ./internal/environment -update", name, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(source+"dependsOn: [web]\nvalues: [../x, /charts]\npatches: [{path: release.yaml, options: {a: y}}]\npin: 1234567", "clusters: {eu: {vars: {a: 1}}}")
	f.Add("manifests: ..\ndrift: {ignore: [{paths: [/a~]}]}", "windows: [{allow: 'TZ=UTC 0 9 * * *', for: 1h}]\ndrift: {schedule: '@every 1s'}")
	base := repository(f, nil)
	f.Fuzz(func(t *testing.T, release, environment string) {
		all, _ := NewLoader().LoadAll(with(base, files{web + "release.yaml": release + "\n", prod + "environment.yaml": environment + "\n"}), "prod")
		for _, env := range all {
			if r := env.Releases[0]; r.Err == nil && (r.Name == "" || r.Namespace == "" || r.Chart == chart.Ref{} && r.Manifests == "") {
				t.Errorf("an incomplete release has no error: %+v", r)
			}
		}
	})
}
