package e2e

import "testing"

func TestDiffAgainstTheCluster(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "{tag: v1, config: {a: one}, secret: {password: first-password}}"), release("old", "tag: v1"))
	s.contains(s.kedgeExits(1, "diff", "prod"), "prod/web added", "Deployment $NS/web added", "Releases: 2 added.")
	s.has("namespace/$NS", ".metadata.name", absent)

	s.kedge("sync", "prod")
	s.contains(s.kedge("diff", "prod"), "No differences.")

	s.patch("configmap/web", "kubectl-edit", "data: {a: edited}")
	s.contains(s.kedgeExits(1, "diff", "prod/web"), "- data.a: edited", "+ data.a: one")

	s.write(release("web", "{tag: v2, config: {a: one}, secret: {password: second-password}}"), removed("old"))
	output := s.kedgeExits(1, "diff", "prod")
	s.contains(output, "prod/old: the release will be uninstalled", "Deployment $NS/old will be deleted",
		"Deployment $NS/web will restart its pods", ":v2", "data.password: *** (changed)")
	s.lacks(output, "-password", "resourceVersion", "managedFields", "generation")
	s.has("configmap/web", ".data.a", "edited")
	s.kedgeExits(2, "diff", "prod/nothing")
}

func TestDiffOfNewKindsAndImmutableFields(t *testing.T) {
	s := newScenario(t)
	folder := func(objects string) files {
		return files{"environments/prod/web/release.yaml": "manifests: ./objects", "environments/prod/web/objects/all.yaml": objects}
	}
	s.push(folder("{apiVersion: v1, kind: ConfigMap, metadata: {name: sealed}, immutable: true, data: {a: one}}"))
	s.kedge("sync", "prod")
	s.write(folder(`
		{apiVersion: v1, kind: ConfigMap, metadata: {name: sealed}, immutable: true, data: {a: two}}
		---
		{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com}, spec: {
		  group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
		---
		{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: first}}
	`))
	s.contains(s.kedgeExits(1, "diff", "prod"), "Risks\n  immutable ", "+ data.a: two", "  crd ", "first added")
}
