package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/testbed/gittest"
)

const adoptedValues = "{tag: v1, config: {stays: a, goes: b}}"

func (s *scenario) helmInstall(client, name string, flags ...string) {
	s.Helper()
	s.write(files{"helm-values.yaml": adoptedValues})
	s.expect(0, s.tool(client, append([]string{"install", name, "charts/app", "--create-namespace", "--values=helm-values.yaml"}, flags...)...))
}

func TestAdoptionContinuesAHelmRelease(t *testing.T) {
	s := newScenario(t)
	s.helmInstall("helm3", "three")
	s.helmInstall("helm", "four", "--set=secret.stays=a,secret.goes=b")
	s.helmInstall("helm", "stuck")
	s.kubectl("label", "--overwrite", revisionRef("stuck", 1), "status=pending-upgrade")
	s.patch("configmap/three", "kubectl-edit", "data: {extra: mine}")
	names := []string{"three", "four", "stuck"}
	all := func(values string, settings ...string) {
		for _, name := range names {
			s.write(release(name, values, settings...))
		}
		s.push()
	}

	all(adoptedValues)
	s.contains(s.kedgeExits(1, "sync", "prod"), "Helm release $NS/three exists already", "adopt: true")
	s.equal("writes", s.writes(s.user), "[]")

	all("{tag: v1, config: {stays: a, goes: b}, secret: {stays: a}}", "adopt: true")
	s.kedge("sync", "prod")
	s.has("secret/four", ".data", `{"stays":"YQ=="}`)
	all("{tag: v1, config: {stays: a}}")
	s.kedge("sync", "prod")
	for _, name := range names {
		s.awaitRevision(name, 3, "deployed")
		s.has("configmap/"+name, ".data.goes", "")
		s.equal(name+"'s ReplicaSets", s.get("deployment/"+name, `.metadata.annotations.deployment\.kubernetes\.io/revision`), "1")
	}
	s.awaitRevision("three", 1, "superseded")
	s.awaitRevision("stuck", 1, "failed")
	s.has("configmap/three", ".data.extra", "mine")
	s.contains(s.kedgeExits(1, "drift", "prod/three"), "data.extra", "left")
	s.kedge("drift", "prod/four")
}

func TestObjectsOfOthersAreRefusedBeforeTheFirstWrite(t *testing.T) {
	s := newScenario(t)
	s.helmInstall("helm", "legacy")
	s.kubectl("create", "deployment", "loose", "--image=app:v1")
	s.push(release("a", "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: legacy}}]"), release("b", "objects:"+deployment("loose", "", "")))
	s.contains(s.kedgeExits(1, "sync", "prod"),
		"ConfigMap $NS/legacy belongs to Helm release legacy; nothing was changed", "Deployment $NS/loose exists already and belongs to no release")
	s.equal("writes", s.writes(s.user), "[]")

	s.push(removed("a"), release("b", "objects:"+deployment("loose", "", ""), "adopt: true"))
	s.kedge("sync", "prod")
	// Of all that kubectl and the server's defaults put there, only the label is extra.
	var findings []struct{ Field string }
	s.check(json.Unmarshal([]byte(s.expect(1, s.command(s.user, binary, "drift", "prod", "-o", "json")).stdout), &findings))
	s.equal("findings", findings, "[{metadata.labels.app}]")

	// Another id gets neither the release nor its objects, even with adopt.
	s.push(files{
		"environments/rival/environment.yaml": "id: $NS-rival\nnamespace: $NS\nadopt: true",
		"environments/rival/b/release.yaml":   "chart: {path: /charts/app}",
		"environments/rival/c/release.yaml":   "chart: {path: /charts/app}",
		"environments/rival/c/values.yaml":    "objects:" + deployment("loose", "", ""),
	})
	s.contains(s.kedgeExits(1, "sync", "rival"), "Helm release $NS/b belongs to the environment with id $NS", "Deployment $NS/loose belongs to release $NS/b")
}

func TestAdoptionWaitsUntilFluxHasLetGo(t *testing.T) {
	s := newScenario(t)
	s.defineFluxKind("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases")
	s.helmInstall("helm", "web")
	s.apply("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: by-flux}, spec: {releaseName: web}}")
	s.push(release("web", adoptedValues, "adopt: true"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "Flux HelmRelease $NS/by-flux still manages", "suspend")
	s.kubectl("patch", "helmrelease/by-flux", "--type=merge", `--patch={"spec":{"suspend":true}}`)
	s.kedge("sync", "prod")
	s.awaitRevision("web", 2, "deployed")

	// If Flux takes it up again, the two don't undo each other for ever.
	s.kubectl("patch", "helmrelease/by-flux", "--type=merge", `--patch={"spec":{"suspend":false}}`)
	s.helm("upgrade", "web", "charts/app", "--values=helm-values.yaml")
	s.contains(s.kedgeExits(1, "sync", "prod"), "Flux HelmRelease $NS/by-flux still manages")
	s.gone(revisionRef("web", 4))
}

func TestAReleaseThatFluxStoredElsewhereIsAdoptedWithItsHistory(t *testing.T) {
	s := newScenario(t)
	name := s.ns // the revisions are sought by name in all namespaces
	s.helmInstall("helm", name)
	s.kubectl("create", "namespace", "$NS-flux")
	stored := s.object(revisionRef(name, 1))
	stored.SetNamespace(s.ns + "-flux")
	stored.SetResourceVersion("")
	client, _ := s.locate("secret/$NS-flux/any")
	_, err := client.Create(s.Context(), stored, metav1.CreateOptions{})
	s.check(err)
	s.kubectl("delete", revisionRef(name, 1))
	s.kubectl("patch", "configmap/"+name, "--type=json", `--patch=[{"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "helm-controller"}]`)

	// An adoption that was refused has made nothing kedge's to uninstall.
	s.push(release(name, `objects: ['{{ fail "not yet" }}']`, "adopt: true"), release("other", ""))
	s.contains(s.kedgeExits(1, "sync", "prod"), "not yet")
	s.push(removed(name))
	s.kedge("sync", "prod")
	s.exist("deployment/" + name)

	s.push(release(name, "tag: v1\nconfig: {stays: changed}\nobjects:"+hookJob("name: setup", "pre-install", "fail", ""),
		"adopt: true", "drift: {ignore: [{kind: Deployment, paths: [/metadata/labels]}]}"))
	s.kedge("sync", "prod")
	s.awaitRevision(name, 2, "deployed")
	s.has("configmap/"+name, ".data", `{"stays":"changed"}`)
	s.has("deployment/"+name, `.metadata.labels.kedge\.dev/owner`, "$NS")
}

func TestARefusedReleaseIsInstalledOnceTheOtherHasGone(t *testing.T) {
	s := newScenario(t)
	s.helmInstall("helm", "helms")
	s.push(release("helms", ""), release("rivals", ""), files{
		"environments/rival/environment.yaml":    "id: $NS-rival\nnamespace: $NS",
		"environments/rival/rivals/release.yaml": "chart: {path: /charts/app}",
		"environments/rival/other/release.yaml":  "chart: {path: /charts/app}",
	})
	s.kedge("sync", "rival")
	s.startAgent("prod")
	s.awaitRecorded("helms", "failed")
	s.awaitRecorded("rivals", "failed")

	s.helm("uninstall", "helms")
	s.push(files{"environments/rival/rivals": gittest.Deleted})
	s.kedge("sync", "rival")
	s.kedge("sync", "prod")
	s.has("configmap/helms", `.metadata.labels.kedge\.dev/owner`, "$NS")
	s.has("configmap/rivals", `.metadata.labels.kedge\.dev/owner`, "$NS")
}

func TestADisownedReleaseIsHelmsForGood(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", adoptedValues, "adopt: true"), release("other", ""))
	s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	s.kedge("disown", "prod/web")
	s.helm("upgrade", "web", "charts/app", "--set=tag=v2,config.stays=changed")

	s.push(release("web", "tag: v3", "adopt: true"))
	s.contains(s.kedge("sync", "prod"), "disowned")
	s.push(removed("web"))
	s.kedge("sync", "prod")
	s.has("configmap/web", ".data", `{"stays":"changed"}`)
	s.has("deployment/web", ".spec.template.spec.containers[0].image", "app:v2")
	s.awaitRevision("web", 2, "deployed")
}

func TestWhatAdoptionLeavesIsNeitherRefusedNorShownAsAChange(t *testing.T) {
	s := newScenario(t)
	s.kubectl("create", "namespace", "$NS")
	s.apply(strings.Replace(claim("data"), "spec: {", "spec: {selector: {matchLabels: {disk: old}}, ", 1))
	s.kubectl("create", "configmap", "web", "--from-literal=a=old", "--from-literal=extra=mine")
	s.push(release("web", "{config: {a: new}, objects: ["+claim("data")+"]}", "adopt: true", "wait: false"))
	preview := s.kedgeExits(1, "diff", "prod")
	s.contains(preview, "+ data.a: new")
	s.lacks(preview, "data.extra", "selector")
	s.kedge("sync", "prod")
	s.has("persistentvolumeclaim/data", ".spec.selector.matchLabels.disk", "old")
}
