package inputs

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"kedge/internal/chart"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/mask"
	"kedge/internal/render"
	"kedge/internal/secrets"
	"kedge/internal/testbed/tools"
)

func TestMain(m *testing.M) {
	if render.IsWorker() {
		render.ServeWorker()
	}
	os.Exit(m.Run())
}

type files = map[string]string

const (
	web    = "environments/prod/web/"
	source = "chart: {path: /charts/app}\n"
)

// must is for set-up that only a broken machine fails.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var key = must(age.GenerateHybridIdentity())

func encrypt(t *testing.T, text string, args ...string) string {
	name := filepath.Join(t.TempDir(), "secrets.yaml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	args = append(append([]string{"encrypt", "--age", key.Recipient().String()}, args...), name)
	return string(must(exec.CommandContext(t.Context(), tools.Must(t, "sops"), args...).Output()))
}

func newResolver(t *testing.T) *Resolver {
	pool := render.NewPool(render.Options{CPUTime: 500 * time.Millisecond})
	t.Cleanup(pool.Close)
	return &Resolver{
		Charts: must(chart.NewStore(chart.Options{})), Renderer: pool, Masker: mask.New(),
		Keys: must(secrets.NewKeyring(secrets.Options{AgeKeys: key.String()})),
	}
}

// release loads prod/web from a chart, its release.yaml and the layers of changes.
func release(t *testing.T, changes ...files) *environment.Release {
	all := files{
		"charts/app/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"charts/app/values.schema.json": `{"properties": {"port": {"type": "integer", "maximum": 10}}}`,
		"charts/app/templates/a.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		web + "release.yaml":            source,
	}
	for _, change := range changes {
		maps.Copy(all, change)
	}
	overlay := map[string][]byte{}
	for name, text := range all {
		overlay[name] = []byte(text)
	}
	s := must(gitsource.Open(gitsource.Options{URL: t.TempDir(), Uncommitted: true}))
	t.Cleanup(func() { _ = s.Close() })
	repo := environment.Repository{Snapshot: must(s.Fetch(t.Context())).With(overlay)}
	return must(must(environment.NewLoader().Load(repo, "prod", "eu")).Release("web"))
}

func resolve(t *testing.T, r *Resolver, changes ...files) *Inputs {
	t.Helper()
	in, err := r.Resolve(t.Context(), release(t, changes...))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestReadsAndDigestFollowWhatMatters(t *testing.T) {
	start := files{
		"environments/prod/environment.yaml": "vars: {a: 1}", "base/web/values.yaml": "base: 1", "motd.txt": "hello",
		web + "values.yaml.gotmpl": `text: {{ readFile "/motd.txt" }}-{{ .Vars.a }}`, web + "secrets.yaml": encrypt(t, "password: hunter2"),
		"charts/app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]}",
		"charts/lib/Chart.yaml": "{apiVersion: v2, name: lib, version: 1.0.0}",
	}
	r := newResolver(t)
	before := resolve(t, r, start)
	for name, row := range map[string]struct {
		change                files
		sameReads, sameDigest bool
	}{
		"another release":  {files{"environments/prod/db/release.yaml": source, "base/db/values.yaml": "a: 1"}, true, true},
		"a setting":        {files{web + "release.yaml": source + "timeout: 1m", web + "README.md": "x"}, true, true},
		"a comment":        {files{"base/web/values.yaml": "base: 1 # why"}, false, true},
		"encrypted anew":   {files{web + "secrets.yaml": encrypt(t, "password: hunter2")}, false, true},
		"a secret":         {files{web + "secrets.yaml": encrypt(t, "password: hunter3")}, false, false},
		"a base value":     {files{"base/web/values.yaml": "base: 2"}, false, false},
		"a new layer":      {files{web + "values.eu.yaml": "a: 1"}, false, false},
		"a var":            {files{"environments/prod/environment.yaml": "vars: {a: 2}"}, false, false},
		"a file read":      {files{"motd.txt": "bye"}, false, false},
		"the chart":        {files{"charts/app/values.yaml": "a: 1"}, false, false},
		"a dependency":     {files{"charts/lib/values.yaml": "a: 1"}, false, false},
		"a patch":          {files{web + "release.yaml": source + "patches: [{patch: '[]'}]"}, false, false},
		"the crds setting": {files{web + "release.yaml": source + "crds: false"}, false, false},
	} {
		after := resolve(t, r, start, row.change)
		if reads, digest := before.Reads.Unchanged(after.Release), before.Digest == after.Digest; reads != row.sameReads || digest != row.sameDigest {
			t.Errorf("%s: same reads %t, same digest %t", name, reads, digest)
		}
	}
	if (Reads{}).Unchanged(before.Release) || before.Reads.Unchanged(release(t, start, files{web + "stray.yaml": "a: 1"})) {
		t.Error("no reads, or a broken release, count as unchanged")
	}
}

func TestASharedLayerIsParsedOnce(t *testing.T) {
	r, shared := newResolver(t), files{"base/web/values.yaml": "a: {b: 1}"}
	first, second := resolve(t, r, shared, files{web + "values.yaml": "a: {b: 2}"}), resolve(t, r, shared)
	if diff := cmp.Diff(map[string]any{"a": map[string]any{"b": 1.0}}, second.Values); diff != "" || first.Layers[0] != second.Layers[0] {
		t.Error("the layer was parsed again, or changed by a merge", diff)
	}
}

func TestTemplatesSeeTheirSetting(t *testing.T) {
	in := resolve(t, newResolver(t), files{
		"environments/prod/environment.yaml": "vars: {tag: 1.10, size: 1000000}\nclusters: {eu: {vars: {domain: example.eu}}}",
		web + "values.yaml.gotmpl":           "\xef\xbb\xbfa: {{ .Environment }} {{ .Cluster }} {{ .Release | upper }} {{ .Vars.domain }} {{ .Vars.tag }} {{ .Vars.size }}\r\n",
	})
	if want := "prod eu WEB example.eu 1.10 1000000"; in.Values["a"] != want {
		t.Errorf("got %q, want %q", in.Values["a"], want)
	}
}

func TestWhatIsRefused(t *testing.T) {
	secret := encrypt(t, "password: hunter2")
	ciphertext, _, _ := strings.Cut(secret, "\n")
	template := func(text string) files {
		return files{web + "values.yaml.gotmpl": "# one\n" + text, "key.yaml": secret}
	}
	r := newResolver(t)
	for want, change := range map[string]files{
		`gotmpl:2: at <.Vars.absent>`:                      template("a: {{ .Vars.absent }}"),
		`missing or null`:                                  template(`a: {{ index .Vars "absent" }}`),
		`"env" not defined`:                                template(`a: {{ env "HOME" }}`),
		`"getHostByName" not defined`:                      template(`a: {{ getHostByName "localhost" }}`),
		`"randAlpha" not defined`:                          template(`a: {{ randAlpha 5 }}`),
		`leaves the repository`:                            template(`a: {{ readFile "/../x" }}`),
		`key.yaml is a sops file`:                          template(`{{ readFile "/key.yaml" }}`),
		`values.yaml.gotmpl: `:                             template(`{{ range 100000000000 }}{{ end }}`),
		`secrets.yaml:2: this secrets file is not encrypt`: {web + "secrets.yaml": "# one\npassword: hunter2"},
		`web/values.yaml`:                                  {web + "values.yaml": ciphertext},
		`web/secrets.yaml`:                                 {web + "secrets.yaml": "added: 1\n" + secret},
		`release.yaml:2: the patch holds sops ciphertext`:  {web + "release.yaml": source + "patches: [{patch: '" + ciphertext + "'}]"},
		`release.yaml:1: `:                                 {web + "release.yaml": "chart: {repo: 'http://127.0.0.1:1', name: a, version: 1.0.0}"},
	} {
		if _, err := r.Resolve(t.Context(), release(t, change)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := r.Resolve(t.Context(), release(t, files{"base/web/values.yaml": "[", web + "values.yaml": "[", "charts/app/Chart.yaml": "["}))
	if len(failure.All(err)) != 3 {
		t.Errorf("three faults gave %v", err)
	}
}

func TestSecretsAreMaskedOrReplaced(t *testing.T) {
	layers := files{web + "values.yaml": encrypt(t, "user: app\npassword: hunter2-secret", "--encrypted-regex", "password")}
	r := newResolver(t)
	in := resolve(t, r, layers)
	if diff := cmp.Diff([][]string{{"password"}}, in.SecretPaths); diff != "" || in.Values["password"] != "hunter2-secret" || r.Masker.Text("hunter2-secret") != mask.Hidden {
		t.Error(in.Values, diff)
	}
	r.Keys = nil
	if in = resolve(t, r, layers); in.Values["user"] != "app" || in.Values["password"] == "hunter2-secret" || len(in.SecretPaths) != 1 {
		t.Error(in.Values)
	}
}

func TestASchemaViolationNamesTheLayerThatSetTheValue(t *testing.T) {
	r := newResolver(t)
	rendering := func(changes files) error {
		_, err := r.Render(t.Context(), resolve(t, r, changes), render.Target{})
		return err
	}
	err := rendering(files{"base/web/values.yaml": "port: 1", web + "values.yaml": "a: 1\nport: two", web + "version.yaml": "b: 1"})
	if _, is := errors.AsType[*failure.Error](err); !is || !strings.HasPrefix(err.Error(), web+`values.yaml:2: port is "two"`) {
		t.Error(err)
	}
	secret := files{web + "secrets.yaml": encrypt(t, "a: 1\nport: 77")}
	if err := rendering(secret); err == nil || !strings.HasPrefix(err.Error(), web+"secrets.yaml:2: port ") || strings.Contains(err.Error(), "77") {
		t.Error(err)
	}
	r.Keys = nil
	if err := rendering(secret); err != nil {
		t.Errorf("a placeholder failed the schema: %v", err)
	}
}
