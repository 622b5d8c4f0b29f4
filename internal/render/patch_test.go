package render

import (
	"fmt"
	"strings"
	"testing"

	"kedge/internal/chart"
	"kedge/internal/testbed/gittest"
)

func TestPatches(t *testing.T) {
	pkg := chartOf(files{"templates/a.yaml": configMap("a", `on: "yes", day: "2020-01-01"`) + "---\n" + gittest.Dedent(`
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: b, namespace: shop, labels: {tier: back}}
		data: {}
		`)})
	const a, named = `a{"day":"2020-01-01","true":"yes"}`, "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}"
	const addX = "- {op: add, path: /data/x, value: z}"
	for name, test := range map[string]struct {
		patch Patch
		want  string
	}{
		"by name":               {Patch{Patch: fmt.Sprintf(named, "b", "data: {x: z}")}, a + ` b{"x":"z"}`},
		"the implied namespace": {Patch{Patch: fmt.Sprintf(named, "a, namespace: shop", "data: {day: null}")}, `a{"true":"yes"} b{}`},
		"deleting":              {Patch{Patch: fmt.Sprintf(named, "b", "$patch: delete")}, a},
		"renaming":              {Patch{Patch: fmt.Sprintf(named, "c", ""), Target: &Selector{Name: "b"}, Options: map[string]bool{"allowNameChange": true}}, a + " c{}"},
		"a target keeps names":  {Patch{Patch: "{metadata: {name: any}, data: {x: z}}", Target: &Selector{Name: "b|c"}}, a + ` b{"x":"z"}`},
		"JSON patch by label":   {Patch{Patch: addX, Target: &Selector{Kind: "ConfigMap", LabelSelector: "tier=back"}}, a + ` b{"x":"z"}`},
		"a target of nothing":   {Patch{Patch: addX, Target: &Selector{Kind: "Secret"}}, a + " b{}"},
		"a missing object":      {Patch{Patch: fmt.Sprintf(named, "c", "")}, "release.yaml:4: patch 1: the release renders no ConfigMap c"},
		"no target":             {Patch{Patch: addX}, "release.yaml:4: patch 1: a JSON patch needs a target"},
		"a missing path":        {Patch{Patch: "- {op: remove, path: /spec/x}", Target: &Selector{Name: "a"}}, "release.yaml:4: patch 1: ConfigMap a: remove operation does not apply"},
		"a bad selector":        {Patch{Patch: addX, Target: &Selector{Name: "("}}, "release.yaml:4: patch 1: its target is invalid"},
		"text":                  {Patch{Patch: "patch.yaml"}, "release.yaml:4: patch 1: it is neither"},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestFor(t, pkg, "")
			test.patch.File, test.patch.Line = "release.yaml", 4
			request.Patches = []Patch{test.patch}
			result, err := shared.Render(t.Context(), request)
			if err != nil {
				failsWith(t, err, test.want)
				return
			}
			equal(t, summary(result.Objects), test.want)
			equal(t, strings.Contains(result.Manifest, "annotations"), false)
		})
	}
}

func TestPatchesMergeListsByKeyAndReachHooks(t *testing.T) {
	request := requestFor(t, chartOf(files{"templates/a.yaml": `
		apiVersion: batch/v1
		kind: Job
		metadata: {generateName: migrate-, annotations: {helm.sh/hook: pre-install}}
		spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}]}}}
		`}), "")
	request.Patches = []Patch{{Target: &Selector{Kind: "Job"}, Patch: "spec: {template: {spec: {containers: [{name: a, image: mirror/a}]}}}"}}
	hook := mustRender(t, request).Hooks[0]
	equal(t, hook.Path, "web/templates/a.yaml")
	equal(t, hook.Manifest, gittest.Dedent(`
		apiVersion: batch/v1
		kind: Job
		metadata:
		  annotations:
		    helm.sh/hook: pre-install
		  generateName: migrate-
		spec:
		  template:
		    spec:
		      containers:
		      - image: mirror/a
		        name: a
		      - image: b
		        name: b`))
}

func TestManifests(t *testing.T) {
	manifests := func(content files, names ...string) Request {
		pkg := &chart.Package{Name: "manifests", Version: "0.0.0", Manifests: names}
		for name, text := range content {
			pkg.Files = append(pkg.Files, chart.File{Name: name, Data: []byte(text)})
		}
		return requestFor(t, pkg, "")
	}
	result := mustRender(t, manifests(files{
		"objects/_a.yaml":              strings.ReplaceAll("---\n"+configMap("a", `alert: "{{ $labels.pod }}"`), "\n", "\r\n"),
		"objects/ns.json":              "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"Namespace\", \"metadata\": {\"name\": \"ns\"}}",
		"objects/k/kustomization.yaml": "namePrefix: x-\nresources: [../../base/b.yaml]",
		"base/b.yaml":                  configMap("b", ""),
	}, "objects/_a.yaml", "objects/k", "objects/ns.json"))
	equal(t, summary(result.Objects), `ns a{"alert":"{{ $labels.pod }}"} x-b{}`)
	equal(t, result.Objects[1].Source, "objects/_a.yaml")

	first := configMap("a", "") + "---\n"
	oldMac := strings.ReplaceAll(first+configMap("b", ""), "\n", "\r")
	equal(t, summary(mustRender(t, manifests(files{"a.yaml": oldMac, "b.yaml": "# later"}, "a.yaml", "b.yaml")).Objects), "a{} b{}")
	for text, want := range map[string]string{
		"":                                    "the manifests hold no object",
		first + "kind: A\nkind: B\n":          `a.yaml:8: duplicate key "kind", first set on line 7`,
		first + "<<<<<<< HEAD\nkind: A\n":     "a.yaml:7: a merge-conflict marker",
		first + "\nreplicas: 1\n":             "a.yaml:8: an object has no kind",
		first + "metadata:\n\tname: tabbed\n": "a.yaml:8: ",
	} {
		_, err := shared.Render(t.Context(), manifests(files{"a.yaml": text}, "a.yaml"))
		failsWith(t, err, want)
	}
}
