package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"pgregory.net/rapid"

	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/values"
)

func TestSubchartsFollowEachReleasesValues(t *testing.T) {
	pkg := chartOf(files{
		"Chart.yaml": chartYAML("web", `
			dependencies:
			- {name: db, version: 1.x, alias: main, condition: main.enabled, import-values: [{child: exported, parent: imported}]}
			- {name: db, version: 1.x, alias: cache, tags: [extras]}
			- {name: lib, version: 1.0.0}`),
		"values.yaml":                      "tags: {extras: false}\nglobal: {zone: a}\nimported: {}",
		"templates/a.yaml":                 configMap("web", `port: "{{ .Values.imported.port }}", lib: {{ include "lib.word" . }}`),
		"templates/NOTES.txt":              "hello {{ .Release.Name }}",
		"charts/lib/Chart.yaml":            chartYAML("lib", "type: library"),
		"charts/lib/templates/_word.tpl":   `{{ define "lib.word" }}word{{ end }}`,
		"charts/lib/templates/unused.yaml": configMap("never", ""),
		"charts/db/Chart.yaml":             chartYAML("db", ""),
		"charts/db/values.yaml":            "size: 1000000\nexported: {port: 5432}",
		"charts/db/templates/NOTES.txt":    "not shown",
		"charts/db/templates/a.yaml": `{{ $_ := set .Values.exported "port" 1 }}` +
			configMap("{{ .Chart.Name }}", `size: "{{ .Values.size }}", zone: {{ .Values.global.zone }}`),
	})
	const byDefault = `main{"size":"1e+06","zone":"a"} web{"lib":"word","port":"5432"}`
	for _, test := range []struct{ values, want string }{
		{"", byDefault},
		{"{main: {enabled: false}, tags: {extras: true}, global: {zone: b}, cache: {size: 2}}", `cache{"size":"2","zone":"b"} web{"lib":"word","port":""}`},
		{"main: {size: null}", `main{"size":"","zone":"a"} web{"lib":"word","port":"5432"}`},
		{"", byDefault},
	} {
		result := mustRender(t, requestFor(t, pkg, test.values))
		equal(t, summary(result.Objects), test.want)
		equal(t, result.Notes, "hello web")
		equal(t, result.Metadata.Version, "1.0.0")
	}
}

// Helm's own splitting and sorting is the oracle for ours, which parses once in place of twice.
func TestManifestAndHooksAreHelms(t *testing.T) {
	log.SetOutput(io.Discard) // Helm reports each unknown hook
	document := rapid.Custom(func(t *rapid.T) string {
		kind := rapid.SampledFrom([]string{"Service", "Namespace", "Widget", "Gadget", "Job"}).Draw(t, "kind")
		annotations := rapid.SampledFrom([]string{
			"", "a: b", "helm.sh/hook: pre-install", "helm.sh/hook: unknown", "helm.sh/hook-weight: '1'",
			`"helm.sh/hook": "post-upgrade, test", helm.sh/hook-weight: -5, helm.sh/hook-delete-policy: hook-failed`,
		}).Draw(t, "annotations")
		object := fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: a%d, annotations: {%s}}\n", kind, rapid.IntRange(0, 9).Draw(t, "name"), annotations)
		return rapid.SampledFrom([]string{object, object + "text: |+\n  a\n  ---\n\n", object + "text: |\n  a", "", "# nothing\n", " \n"}).Draw(t, "form")
	})
	separator := rapid.SampledFrom([]string{"\n---\n", "\n--- # next\n", "\n---", "\r\n---\r\n", "\n---\n---\n", "\n---  \n\n"})
	rapid.Check(t, func(rt *rapid.T) {
		content, named := files{}, files{}
		for _, name := range []string{"templates/b.yaml", "templates/a/c.yaml"} {
			text := rapid.SampledFrom([]string{"", "---\n", " \n--- "}).Draw(rt, "start")
			for _, d := range rapid.SliceOfN(document, 0, 4).Draw(rt, "documents") {
				text += d + separator.Draw(rt, "separator")
			}
			content[name], named["web/"+name] = text, text
		}
		hooks, sorted, err := releaseutil.SortManifests(named, nil, releaseutil.InstallOrder)
		if err != nil {
			rt.Fatal(err)
		}
		var want strings.Builder
		for _, m := range sorted {
			fmt.Fprintf(&want, "---\n# Source: %s\n%s\n", m.Name, m.Content)
		}
		got := mustRender(t, requestFor(t, chartOf(content), ""))
		objects, _ := manifest.Parse(want.String())
		if diff := cmp.Diff(want.String(), got.Manifest) + cmp.Diff(objects, got.Objects) + cmp.Diff(values.JSON(hooks), values.JSON(got.Hooks)); diff != "" {
			rt.Fatal(diff)
		}
	})
}

const widgetCRD = `
	apiVersion: apiextensions.k8s.io/v1
	kind: CustomResourceDefinition
	metadata: {name: widgets.example.com}
	spec:
	  group: example.com
	  names: {kind: Widget}
	  versions: [{name: v1, served: true}, {name: v0, served: false}]
	`

func TestCapabilitiesAndRelease(t *testing.T) {
	pkg := chartOf(files{
		"Chart.yaml":       chartYAML("web", `kubeVersion: ">=1.19.0"`),
		"crds/widget.yaml": widgetCRD,
		"templates/a.yaml": configMap("a", `v: "{{ .Capabilities.KubeVersion.GitVersion }} {{ .Release.Revision }} {{ .Release.IsUpgrade }}`+
			`{{ range list "apps/v1" "x/v1" "example.com/v1/Widget" "example.com/v0" }}{{ if $.Capabilities.APIVersions.Has . }} {{ . }}{{ end }}{{ end }}"`),
	})
	for want, target := range map[string]Target{
		"v1.31.2 1 false apps/v1":                         {KubeVersion: "1.31.2"},
		"v1.33.4-gke.1 3 true x/v1 example.com/v1/Widget": {Revision: 3, Upgrade: true, Capabilities: &Capabilities{"v1.33.4-gke.1", []string{"x/v1"}}},
		"v1.34.0 1 false example.com/v1/Widget":           {Capabilities: &Capabilities{KubeVersion: "v1.34.0"}},
	} {
		request := requestFor(t, pkg, "")
		request.Target = target
		result := mustRender(t, request)
		equal(t, summary(result.Objects), `a{"v":"`+want+`"}`)
		equal(t, summary(result.CRDs), "widgets.example.com")
	}
	request := requestFor(t, pkg, "")
	request.KubeVersion = "1.18"
	_, err := shared.Render(t.Context(), request)
	failsWith(t, err, "requires kubeVersion >=1.19.0, and Kubernetes is v1.18")
}

func TestLookupIsAnsweredByTheParent(t *testing.T) {
	request := requestFor(t, chartOf(files{"templates/a.yaml": `{{ $_ := set (lookup "v1" "Secret" "shop" "db") "size" 0 }}` +
		configMap("a", `size: "{{ (lookup "v1" "Secret" "shop" "db").size }}", none: "{{ len (lookup "v1" "Secret" "shop" "none") }}"`)}), "")
	calls := 0
	request.Lookup = func(_ context.Context, _, _, _, name string) (map[string]any, error) {
		calls++
		return map[string]map[string]any{"db": {"size": int64(1000000)}}[name], nil
	}
	equal(t, summary(mustRender(t, request).Objects), `a{"none":"0","size":"1000000"}`)
	equal(t, calls, 2)

	request.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
		return nil, errors.New("the server is away")
	}
	_, err := shared.Render(t.Context(), request)
	failsWith(t, err, "the server is away")
	equal(t, failure.IsTemporary(err), true)

	request.Lookup = nil
	equal(t, summary(mustRender(t, request).Objects), `a{"none":"0","size":""}`)
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	const a = "templates/a.yaml"
	for name, test := range map[string]struct {
		files        files
		values, want string
	}{
		"syntax":      {files: files{a: "\n\n{{ nope }}"}, want: `charts/web/templates/a.yaml:3: function "nope" not defined`},
		"required":    {files: files{a: "\n{{ required \"set: image\" .Values.image }}"}, want: "charts/web/templates/a.yaml:2: set: image"},
		"environment": {files: files{a: `{{ env "HOME" }}`}, want: `charts/web/templates/a.yaml:1: function "env" not defined`},
		"in an include": {
			files: files{a: `{{ include "x" . }}`, "templates/_h.tpl": "{{ define \"x\" }}\n{{ .Values.a.b }}{{ end }}"},
			want:  "charts/web/templates/_h.tpl:2: at <.Values.a.b>: nil pointer evaluating interface {}.b (included from charts/web/templates/a.yaml:1)",
		},
		"endless include": {
			files: files{a: `{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}`},
			want:  `charts/web/templates/a.yaml:1: at <include "x" .>: error calling include: rendering template has a nested reference name: x: unable to execute template`,
		},
		"in tpl": {
			files: files{a: "\n{{ tpl .Values.text . }}"}, values: "text: 'hunter2 {{ .Values.a.b }}'",
			want: "charts/web/templates/a.yaml:2: at <.Values.a.b>: nil pointer evaluating interface {}.b",
		},
		"a password through tpl": {
			files: files{a: "{{ tpl .Values.text . }}"}, values: "text: 'a{{hunter2}}'",
			want: `charts/web/templates/a.yaml:1: at <tpl .Values.text .>: error calling tpl: cannot parse template "a{{hunter2}}": line 1: function … not defined`,
		},
		"in an aliased subchart": {
			files: files{
				"Chart.yaml":           chartYAML("web", "dependencies: [{name: db, version: 1.0.0, alias: main}]"),
				"charts/pg/Chart.yaml": chartYAML("db", ""), "charts/pg/" + a: `{{ fail "no" }}`,
			},
			want: "charts/web/charts/pg/templates/a.yaml:1: no",
		},
		"invalid output": {
			files: files{a: configMap("a", "") + "---\na: b\nc: d: e\n"},
			want:  "charts/web/templates/a.yaml: invalid YAML or object at line 8 of the template's output: mapping values are not allowed in this context",
		},
		"an unquoted password": {
			files: files{a: "a: {{ .Values.text }}"}, values: "text: '*hunter2'",
			want: "charts/web/templates/a.yaml: invalid YAML or object at line 1 of the template's output: unknown anchor; a value may need quotes",
		},
		"the chart's values": {files: files{"values.yaml": "a: 1\nb: c: d\n"}, want: "charts/web/values.yaml:2: mapping values are not allowed in this context"},
		"a broken CRD":       {files: files{"crds/a.yaml": "---\na: 1\nb: c: d\n"}, want: "charts/web/crds/a.yaml:3: mapping values are not allowed in this context"},
		"a library":          {files: files{"Chart.yaml": chartYAML("web", "type: library")}, want: "charts/web: web is a library chart, which cannot be installed"},
		"a subchart's values": {
			files: files{"charts/db/Chart.yaml": chartYAML("db", "")}, values: "db: hunter2",
			want: "db must be a map, for it holds the values of the subchart of that name",
		},
		"ciphertext": {
			files: files{a: configMap("a", `b: "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]"`)},
			want:  "web/templates/a.yaml: ConfigMap a holds text that sops encrypted and nothing decrypted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := shared.Render(t.Context(), requestFor(t, chartOf(test.files), test.values))
			equal(t, fmt.Sprint(err), test.want)
			equal(t, failure.IsTemporary(err), false)
		})
	}
}

func TestExecute(t *testing.T) {
	template := Template{
		File: "base/values.yaml.gotmpl", Text: `{{ .Port }} {{ readFile "a" | upper }}`, Data: map[string]any{"Port": 1000000},
		ReadFile: func(name string) ([]byte, error) { return []byte("file " + name), nil },
	}
	text, err := shared.Execute(t.Context(), template)
	equal(t, err, nil)
	equal(t, string(text), "1000000 FILE A")

	template.Text = "\n{{ .Missing }}"
	_, err = shared.Execute(t.Context(), template)
	equal(t, fmt.Sprint(err), `base/values.yaml.gotmpl:2: at <.Missing>: map has no entry for key "Missing"`)
}
