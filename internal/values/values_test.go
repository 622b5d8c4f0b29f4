package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"kedge/internal/failure"
	"kedge/internal/testbed/tools"
)

// layers parses texts as the files 1, 2 and so on.
func layers(t *testing.T, texts ...string) []*Layer {
	t.Helper()
	var all []*Layer
	for i, text := range texts {
		layer, err := Parse(fmt.Sprint(i+1), []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, layer)
	}
	return all
}

func loadChart(t *testing.T, files map[string]string) *chartv2.Chart {
	t.Helper()
	buffered := []*archive.BufferedFile{}
	if files["Chart.yaml"] == "" {
		files["Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
	}
	for name, text := range files {
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: []byte(text)})
	}
	loaded, err := loader.LoadFiles(buffered)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

var asPeopleSaveThem = []string{
	"\xef\xbb\xbf---\r\nbom: {text: \"é 密\"}\r\nblock: |\r\n  one\r\n  two\r\n",
	"# only a comment",
	"",
	"{\n\t\"json\": {\"n\": 1e3, \"s\": \"a\\u00e9b\"},\n\t\"list\": [1, 2]\n}",
	"bools: [yes, No, on, OFF, y, n, \"yes\"]\non: key\n1.50: key\n0x10: key\n",
	"numbers: [1.10, 010, 0o10, 0x1f, 1_000, 1e3, 12345678901234567890, 1:30, +1, .5, 0b11]\ndate: 2024-01-02\n",
	"x: &x {a: 1, b: 1}\nbefore: {a: 2, <<: *x}\nafter: {<<: [*x, {c: 3}], a: 2}\n",
	"docs: {a: 1, b: 1}\n--- # next\ndocs: {b: 2}\n---\n",
	"list: [3]\ngone: ~\nnested: {gone: null, kept: }\nbinary: !!binary aGk=\ntagged: !!str 1",
}

func TestValuesMeanWhatTheyMeanToHelm(t *testing.T) {
	files := map[string]string{
		"values.yaml":         "gone: 1\nnested: {gone: 1, other: 1}\n",
		"templates/dump.yaml": "values: {{ toJson .Values }}",
	}
	computed, err := Compute(loadChart(t, files), "chart", layers(t, asPeopleSaveThem...))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	args := []string{"template", dir}
	for i, text := range asPeopleSaveThem {
		files[fmt.Sprint(i)] = text
		args = append(args, "-f", filepath.Join(dir, fmt.Sprint(i)))
	}
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	printed, err := exec.CommandContext(t.Context(), tools.Must(t, "helm"), args...).CombinedOutput()
	_, dump, _ := bytes.Cut(printed, []byte("values: "))
	var want map[string]any
	if err := errors.Join(err, json.Unmarshal(dump, &want)); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	if diff := cmp.Diff(want, computed.Values); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeValues(t *testing.T) {
	for text, want := range map[string]string{
		"# c\n- a\n":                         "f:2: values must be a map",
		"key:value\n":                        "f:1: values must be a map",
		"a:\n  - ENC[AES256_GCM,data:x]\n":   "f:2: this value is sops ciphertext",
		"a: \"\\x45NC[AES256_GCM,data:x]\"":  "f:1: this value is sops ciphertext",
		"a: |\n  # ENC[AES256_GCM,data:x]\n": "f:1: this value is sops ciphertext",
		"a: 1\nb: -.inf\n":                   "f:2: Helm takes no infinite",
		"a: !!int hunter2\n":                 "f:1: the value is not of the type",
		"a: &a 1\n---\nb: *a\nc: hunter2\n":  "f: Helm can't read this file",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestOnlySecretsThatStandHaveAPath(t *testing.T) {
	all := layers(t, "a: s1\nb: s2\nl: [s3]\nm: {k: s4}", "b: plain\nm: null")
	all[0].SecretPaths = [][]string{{"l", "0"}, {"a"}, {"b"}, {"m", "k"}}
	if diff := cmp.Diff([][]string{{"a"}, {"l", "0"}}, SecretPaths(all, Merge(all))); diff != "" {
		t.Error(diff)
	}
}

func TestLinesOfATemplateAreItsOwn(t *testing.T) {
	template := []byte("{{- /* one */}}\n{{- if true }}\na: {{ 1 }}\n{{- end }}\nb: {{ 2 }}\n")
	layer, err := ParseExpansion("f", template, []byte("\na: 1\nb: 2\n"))
	if _, line := Locate([]*Layer{layer}, []string{"b"}); err != nil || line != 5 {
		t.Errorf("b is on line %d (%v), want 5", line, err)
	}
	_, err = ParseExpansion("f", template, []byte("\na: 1\nb: c: d\n"))
	if err == nil || !strings.HasPrefix(err.Error(), "f:5: ") {
		t.Errorf("got %v, want an error on line 5", err)
	}
}

func TestExplain(t *testing.T) {
	chart := loadChart(t, map[string]string{
		"Chart.yaml":            "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: pg, version: 1.0.0, alias: db}]}",
		"values.yaml":           "image:\n  tag: v0\nprobe: {path: /}\nports: [80]\nunset: null\ndb: {size: 2}\n",
		"charts/pg/Chart.yaml":  "{apiVersion: v2, name: pg, version: 1.0.0}",
		"charts/pg/values.yaml": "user: app\nsize: 1\n",
	})
	computed, err := Compute(chart, "chart", layers(t,
		"image: {tag: v1}\nports: [81]\nextra: {old: 1}\n",
		"extra: null\nprobe: null\n",
		"extra: {a.b: 2}\nimage:\n  tag: v2\n"))
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	err = WriteOrigins(&got, computed.Explain())
	want := `db.size: 2  # chart/values.yaml:6
  # overrides 1 from chart/charts/pg/values.yaml:2
db.user: "app"  # chart/charts/pg/values.yaml:1
extra.a\.b: 2  # 3:1
extra.old: null  # deleted by 2:1
  # overrides 1 from 1:3
image.tag: "v2"  # 3:3
  # overrides "v1" from 1:1
  # overrides "v0" from chart/values.yaml:2
ports: [81]  # 1:2
  # replaces the list [80] from chart/values.yaml:4
probe: null  # deleted by 2:2
  # overrides {"path":"/"} from chart/values.yaml:3
`
	if diff := cmp.Diff(want, got.String()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestWarnings(t *testing.T) {
	known := NewVocabulary(loadChart(t, map[string]string{
		"Chart.yaml":            "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: pg, version: 1.0.0, alias: db, condition: db.enabled}]}",
		"values.yaml":           "replicaCount: 1\nimage: {tag: a}\nempty: {}\nconfig: {a: 1}\nprobe: {path: /}\npodLabels: {a: b}\nservice: {port: 1}\n",
		"values.schema.json":    `{"properties": {"declared": {"properties": {"a": true}, "additionalProperties": {"type": "string"}}}}`,
		"charts/pg/Chart.yaml":  "{apiVersion: v2, name: pg, version: 1.0.0}",
		"charts/pg/values.yaml": "user: app\n",
		"templates/a.yaml": `{{ .Values.optional }} {{ range $k, $v := .Values.config }}{{ end }}
{{ with .Values.probe }}{{ toYaml . }}{{ end }} {{ with .Values.image }}{{ .digest }}{{ end }} {{ .Values.service.type }}`,
	}))
	for text, want := range map[string]string{
		"replicaCont: 2":         "1:1: the chart doesn't know the key replicaCont\n  hint: did you mean replicaCount?",
		"image:\n  tga: a":       "1:2: the chart doesn't know the key image.tga\n  hint: did you mean image.tag?",
		"db: {usr: a}":           "1:1: the chart doesn't know the key db.usr\n  hint: did you mean db.user?",
		"type: NodePort":         "1:1: the chart doesn't know the key type\n  hint: did you mean service.type?",
		"image: {tag: 1.10}":     "1:1: image.tag is the number 1.10, which a template prints as 1.1\n  hint: quote it: \"1.10\"",
		"image: {tag: 20240101}": "1:1: image.tag is the number 20240101, which a template prints as 2.0240101e+07\n  hint: quote it: \"20240101\"",
		"empty: {zip: 01234}":    "1:1: empty.zip is the number 01234, which a template prints as 668\n  hint: quote it: \"01234\"",

		"{empty: {x: 1}, config: {x: 1}, probe: {x: 1}, podLabels: {x: y}, global: {x: 1}}": "",
		"{optional: 1, declared: {x: y}, image: {digest: d}, db: {enabled: true}}":          "",
		"x-shared: &shared {a: 1}": "",
		"{image: {tag: '1.10'}, empty: {tag: 1.2, cpu: 0.50, ratio: 1.0, defaultMode: 0644, bytes: 10000000}}": "",
	} {
		if got := failure.Describe("", layers(t, text)[0].Warnings(known)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzLayers(f *testing.F) {
	for _, seed := range asPeopleSaveThem {
		f.Add(seed, "docs: 1\nx: {a: {b: ~}}")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		a, errA := Parse("a", []byte(first))
		b, errB := ParseExpansion("b", []byte(first), []byte(second))
		if errA != nil || errB != nil {
			return
		}
		computed := WithoutDefaults([]*Layer{a, b})
		if encoded, err := json.Marshal(computed.Values); err != nil || HasCiphertext(string(encoded)) {
			t.Fatalf("values %s: %v", encoded, err)
		}
		for _, warning := range failure.All(b.Warnings(nil)) {
			if warning.File != "b" {
				t.Errorf("a warning without its file: %v", warning)
			}
		}
		for _, origin := range computed.Explain() {
			if origin.File == "" {
				t.Errorf("%s has no origin", origin.Key)
			}
		}
	})
}

func TestAKeyStaysOnOneLine(t *testing.T) {
	if got, want := Key([]string{"a.b", "c\nd"}), `a\.b."c\nd"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
