package promote_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"kedge/internal/chart"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/inputs"
	"kedge/internal/promote"
	"kedge/internal/render"
	"kedge/internal/testbed/gittest"
)

var planner *promote.Planner

func TestMain(m *testing.M) {
	if render.IsWorker() {
		render.ServeWorker()
	}
	charts, err := chart.NewStore(chart.Options{})
	if err != nil {
		panic(err)
	}
	planner = &promote.Planner{Inputs: &inputs.Resolver{Charts: charts, Renderer: render.NewPool(render.Options{})}}
	code := m.Run()
	planner.Inputs.Renderer.Close()
	os.Exit(code)
}

type files = gittest.Files

const (
	webValues  = "environments/prod/web/values.yaml"
	webRelease = "environments/prod/web/release.yaml"
	webSecrets = "environments/prod/web/secrets.yaml"
	apiValues  = "environments/prod/api/values.yaml"
	prodConfig = "environments/prod/environment.yaml"
	baseValues = "base/web/values.yaml"
	localChart = "chart: {path: /charts/app}\n"
)

var web = environment.Target{Environment: "prod", Release: "web"}

// shop is a repository whose first commit has prod/web and prod/api at v: 1.
type shop struct {
	*testing.T
	*gittest.Repo
	first string
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	s := &shop{T: t, Repo: gittest.New(t)}
	s.first = s.Commit("Start", files{
		"charts/app/Chart.yaml":              "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"charts/app/templates/config.yaml":   `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {v: "{{ required "v is needed" .Values.v }}"}}`,
		"environments/prod/api/release.yaml": localChart,
		webRelease:                           localChart,
		webValues:                            "v: 1\n",
		apiValues:                            "v: 1\n",
		baseValues:                           "colour: blue\n",
	})
	return s
}

func (s *shop) open(url string) *gitsource.Source {
	s.Helper()
	source, err := gitsource.Open(gitsource.Options{URL: url})
	s.check(err)
	s.Cleanup(func() { s.check(source.Close()) })
	return source
}

func (s *shop) head() environment.Repository {
	s.Helper()
	snapshot, err := s.open(s.Dir).Fetch(s.Context())
	s.check(err)
	return environment.Repository{Snapshot: snapshot}
}

func (s *shop) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(failure.Describe("", err))
	}
}

// apply commits a plan that must change exactly these files.
func (s *shop) apply(plan *promote.Plan, want ...string) {
	s.Helper()
	if plan.Change == nil {
		s.Fatal(plan.Summary)
	}
	changed := files{}
	for name, content := range plan.Change.Files {
		if changed[name] = string(content); content == nil {
			changed[name] = gittest.Deleted
		}
	}
	if got := slices.Sorted(maps.Keys(changed)); !slices.Equal(got, want) {
		s.Fatalf("the plan changes %v, want %v", got, want)
	}
	s.Commit(plan.Change.Message(), changed)
}

func (s *shop) has(name, want string) {
	s.Helper()
	if got := s.Read(name); got != want {
		s.Fatalf("%s is %q, want %q", name, got, want)
	}
}

func (s *shop) says(text any, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			s.Fatalf("%q is missing from: %v", part, text)
		}
	}
}

// sopsFile is enough of a sops file for placeholders.
func sopsFile(data string) string {
	return "password: ENC[AES256_GCM,data:" + data + ",iv:AAAA,tag:AAAA,type:str]\nsops:\n  lastmodified: \"2026-01-01T00:00:00Z\"\n" +
		"  mac: ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]\n  version: 3.9.0\n  age:\n  - {recipient: age1x, enc: x}\n"
}

func serveCharts(t *testing.T, versions ...string) (url string) {
	dir, index := t.TempDir(), "apiVersion: v1\nentries:\n  app:\n"
	for _, version := range versions {
		if _, err := chartutil.Save(&chartv2.Chart{Metadata: &chartv2.Metadata{APIVersion: "v2", Name: "app", Version: version}}, dir); err != nil {
			t.Fatal(err)
		}
		index += fmt.Sprintf("  - {name: app, apiVersion: v2, version: %q, urls: [app-%s.tgz]}\n", version, version)
	}
	if err := os.WriteFile(dir+"/index.yaml", []byte(index), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}

var toProd = promote.Promotion{From: "staging", To: "prod"}

func TestAChartMovesAsTypedAndItsRepoStays(t *testing.T) {
	s := newShop(t)
	mirror := serveCharts(t, "1.9", "1.10")
	release := "\uFEFFchart:\r\n  repo: " + mirror + "\r\n  name: app\r\n  version: %s # as tested\r\n%stimeout: 1m\r\n"
	s.Commit("Use a fetched chart", files{
		"environments/staging/web/release.yaml": "chart: {repo: 'https://staging.invalid', name: app, version: 1.10}\n",
		"environments/staging/web/secrets.yaml": sopsFile("AAAA"),
		webRelease:                              fmt.Sprintf(release, "1.9", "  digest: sha256:"+strings.Repeat("a", 64)+"\r\n"),
	})
	plan, err := planner.Promote(t.Context(), s.head(), toProd)
	s.check(err)
	s.apply(plan, webRelease)
	s.has(webRelease, fmt.Sprintf(release, "1.10", ""))
	s.says(plan.Change.Message(), "chart version: 1.9 -> 1.10")

	// A version that the target's repository lacks is refused, and one committed by hand is rolled back.
	s.Commit("Bump", files{"environments/staging/web/release.yaml": "chart: {repo: 'https://staging.invalid', name: app, version: 2.0.0}\n"})
	_, err = planner.Promote(t.Context(), s.head(), toProd)
	s.says(err, "prod/web would not render", "2.0.0")
	s.Commit("Bump by hand", files{webRelease: fmt.Sprintf(release, "2.0.0", "")})
	s.rollBack(promote.Rollback{}, webRelease)
	s.has(webRelease, fmt.Sprintf(release, "1.10", ""))
}

func TestPromotionRefuses(t *testing.T) {
	const version = "environments/staging/web/version.yaml"
	for name, row := range map[string]struct {
		files files
		want  string
	}{
		"an encrypted version.yaml": {files{version: sopsFile("AAAA")}, "secrets are never promoted"},
		"a broken source":           {files{version: "v: 2\n", "environments/staging/web/release.yaml": localChart + "timout: 1m\n"}, "timout"},
		"what breaks one cluster": {files{
			version: "tag: 2\n", prodConfig: "clusters: {eu: {}, us: {}}\n", "environments/prod/web/values.us.yaml": "v: null\n",
		}, "prod/web in cluster us would not render"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Write(files{"environments/staging/web/release.yaml": localChart})
			s.Commit("Change", row.files)
			_, err := planner.Promote(t.Context(), s.head(), toProd)
			s.says(err, row.want)
		})
	}
}

func TestPromotionWritesThroughNoLink(t *testing.T) {
	s := newShop(t)
	s.check(os.Symlink("../api/values.yaml", s.Dir+"/environments/prod/web/version.yaml"))
	s.Commit("Link", files{"environments/staging/web/release.yaml": localChart, "environments/staging/web/version.yaml": "v: 2\n"})
	_, err := planner.Promote(t.Context(), s.head(), toProd)
	s.says(err, "symbolic link")
}

func TestARollbackOfValuesAloneDoesNotBarTheVersion(t *testing.T) {
	s := newShop(t)
	const staging, prod = "environments/staging/web/version.yaml", "environments/prod/web/version.yaml"
	s.Commit("Add", files{"environments/staging/web/release.yaml": localChart, staging: "tag: a\n", prod: "tag: a\n"})
	s.Commit("Scale", files{webValues: "v: 2\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.Commit("Try b", files{prod: "tag: b\n"})
	plan, err := planner.Promote(t.Context(), s.head(), toProd)
	s.check(err)
	s.apply(plan, prod)
}

func TestPromotionCoversTheReleasesThatReadAPromotedFile(t *testing.T) {
	s := newShop(t)
	const staging, prod = "environments/staging/web/version.yaml", "environments/prod/web/version.yaml"
	s.Commit("Share", files{
		"environments/staging/web/release.yaml": localChart, staging: "tag: b\n", prod: "tag: a\n",
		"environments/prod/api/release.yaml": localChart + "values: [values.yaml, ../web/version.yaml]\n",
	})
	plan, err := planner.Promote(t.Context(), s.head(), toProd)
	s.check(err)
	s.says(plan.Warnings, "prod/api changes too, for it reads "+prod)

	s.Commit("Drop the file", files{staging: gittest.Deleted})
	_, err = planner.Promote(t.Context(), s.head(), toProd)
	s.says(err, "prod/api would not render")
}
