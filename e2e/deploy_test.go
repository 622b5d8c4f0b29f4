package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kedge/internal/secrets"
	"kedge/internal/testbed/gittest"
)

// randomSecret is values that render the Secret NAME-generated, with a new password at each render.
const randomSecret = `
objects:
  - |
    apiVersion: v1
    kind: Secret
    metadata: {name: {{ .Release.Name }}-generated}
    stringData: {password: {{ randAlphaNum 20 }}}
`

type releaseStatus struct {
	Release, State, Stage, Message, Commit string
	Revision, Drift                        int
	Healthy                                bool
	Kept                                   []string
}

// statusOf returns what kedge status says of a release of prod.
func (s *scenario) statusOf(name string) releaseStatus {
	s.Helper()
	var result struct {
		Environments []struct{ Releases []releaseStatus }
	}
	s.kedgeJSON(&result, "status", "prod")
	for _, status := range result.Environments[0].Releases {
		if status.Release == name {
			return status
		}
	}
	return releaseStatus{}
}

func revisionRef(name string, number int) string {
	return fmt.Sprintf("secret/sh.helm.release.v1.%s.v%d", name, number)
}

// exist fails the test unless each object exists; gone, unless none does.
func (s *scenario) exist(refs ...string) {
	s.Helper()
	for _, ref := range refs {
		if object := s.object(ref); object == nil || object.GetDeletionTimestamp() != nil {
			s.Fatalf("%s doesn't exist", ref)
		}
	}
}

func (s *scenario) gone(refs ...string) {
	s.Helper()
	for _, ref := range refs {
		s.has(ref, ".kind", absent)
	}
}

func TestCommitAndRevertAreRevisionsThatHelmShows(t *testing.T) {
	s := newScenario(t)
	first := s.push(release("web", "tag: v1"))
	agent := s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	s.has(revisionRef("web", 1), `.metadata.annotations.kedge\.dev/commit`, first)
	s.has("deployment/web", ".metadata.managedFields[0].manager", "kedge")

	second := s.push(files{"environments/prod/web/version.yaml": "tag: v2\nreplicas: 2\nconfig: {only: override}"})
	s.awaitRevision("web", 2, "deployed")
	s.has("deployment/web", ".status.readyReplicas", "2")

	s.repo.Git("revert", "--no-edit", second)
	s.repo.Git("push", "origin", "HEAD")
	agent.hup()
	s.awaitRevision("web", 3, "deployed")
	s.awaitRevision("web", 2, "superseded")
	s.has("deployment/web", ".spec.template.spec.containers[0].image", "app:v1")
	s.has("configmap/web", ".data.only", "")

	for _, helm := range []string{"helm", "helm3"} {
		run := func(args ...string) string { return s.expect(0, s.tool(helm, args...)).stdout }
		s.contains(run("list"), "web", "deployed", "app-")
		s.contains(run("status", "web"), "REVISION: 3")
		s.contains(run("history", "web"), "Install complete", "superseded")
		s.contains(run("get", "values", "web", "--revision=2"), "tag: v2")
		s.contains(run("get", "values", "web", "--all"), "replicas: 1")
		s.contains(run("get", "notes", "web"), "web runs in $NS")
		s.contains(run("get", "manifest", "web"), "image: app:v1")
	}
	s.contains(s.kedge("history", "prod/web"), first[:7], second[:7], "sha256:")
}

func TestUnchangedInputsWriteNothing(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: v1"+randomSecret), release("other", ""))
	first := s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	s.awaitRevision("other", 1, "deployed")
	password := s.get("secret/web-generated", ".data.password")
	first.stop()

	second := s.startAgent("prod")
	s.push(release("web", "# a comment\ntag: 'v1'"+randomSecret, "timeout: 7m"))
	s.kedge("sync", "prod")
	// A folder that moves and keeps its name is the same release.
	s.push(removed("web"), release("moved", "tag: v1"+randomSecret, "name: web"))
	s.contains(s.kedgeExits(0, "sync", "prod"), "prod/moved")
	s.equal("writes after a restart, a comment and a move", s.writes(second.user), "[]")
	s.has("secret/web-generated", ".data.password", password)

	s.kedge("sync", "prod/moved", "--force")
	s.awaitRevision("web", 2, "deployed")
	s.gone(revisionRef("other", 2))
}

func TestASecretThatIsEncryptedAnewMakesNoRevisionAndAnOldOneStaysHidden(t *testing.T) {
	s := newScenario(t)
	recipient := s.withAgeKey()
	sync := func(config map[string]any) {
		s.Helper()
		encrypted, err := secrets.Encrypt(map[string]any{"config": config}, []string{recipient})
		s.check(err)
		s.push(release("web", ""), files{"environments/prod/web/secrets.yaml": string(encrypted)})
		s.kedge("sync", "prod")
	}
	sync(map[string]any{"old": "first-swordfish"})
	sync(map[string]any{"old": "first-swordfish"})
	s.gone(revisionRef("web", 2))

	sync(map[string]any{"new": "second-marlin"})
	s.patch("configmap/web", "kubectl-edit", "data: {old: first-swordfish, new: third-tuna}")
	s.env = nil
	findings := s.kedgeExits(1, "drift", "prod")
	s.contains(findings, "data.old", "data.new")
	s.lacks(findings, "swordfish", "marlin", "tuna")
}

func TestManifestsAndPatchesGoThroughTheEngine(t *testing.T) {
	s := newScenario(t)
	const dir = "environments/prod/plain/"
	patched := func(value string) string {
		return "patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: " + value + "}}'}]"
	}
	s.push(release("web", "config: {a: chart}", patched("first")), files{
		dir + "release.yaml":     "manifests: ./objects",
		dir + "objects/one.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: $NS-own}, data: {a: b}}",
		dir + "objects/two.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: two}}",
		dir + "objects/z.yaml":   "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-own}}",
	})
	s.kedge("sync", "prod")
	s.has("configmap/web", ".data.a", "first")
	s.exist("configmap/two")

	s.patch("configmap/$NS-own/one", "kubectl-edit", "data: {a: edited}")
	s.push(release("web", "config: {a: chart}", patched("second")), files{dir + "objects/two.yaml": gittest.Deleted})
	s.kedge("sync", "prod")
	s.has("configmap/web", ".data.a", "second")
	s.has("configmap/$NS-own/one", ".data.a", "b")
	s.gone("configmap/two")
	s.contains(s.helm("get", "manifest", "plain"), "name: one")
}

func TestABrokenReleaseStaysAsItWasAndOthersProceed(t *testing.T) {
	s := newScenario(t)
	s.push(release("yaml", "config: {a: old}"), release("required", "config: {a: old}"), release("unreadable", "config: {a: old}"))
	s.kedge("sync", "prod")
	s.push(
		release("yaml", "config:\n  a: [new\n"),
		release("required", `{config: {a: new}, objects: ['{{ required "give a size" .Values.size }}']}`),
		files{"environments/prod/unreadable/release.yaml": "chart: [\n"},
		release("unknown", "objects: [{apiVersion: none.example.com/v1, kind: Nothing, metadata: {name: x}}]"),
		release("fine", "config: {a: new}"))
	s.contains(s.kedgeExits(1, "sync", "prod"),
		"environments/prod/yaml/values.yaml:", "give a size", "environments/prod/unreadable/release.yaml:", "doesn't serve Nothing")
	s.has("configmap/fine", ".data.a", "new")
	for _, name := range []string{"yaml", "required", "unreadable"} {
		s.has("configmap/"+name, ".data.a", "old")
		s.gone(revisionRef(name, 2))
	}
	s.gone("configmap/unknown", revisionRef("unknown", 1))
	s.equal("stages", []string{s.statusOf("yaml").Stage, s.statusOf("required").Stage}, "[values template]")
}

func TestPruningSparesData(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", `
tag: v1
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: policy, annotations: {helm.sh/resource-policy: keep}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: $NS}}
  - `+claim("data")))
	s.kedge("sync", "prod")
	s.patch("configmap/taken", "helm", "metadata: {annotations: {meta.helm.sh/release-name: another}}")
	s.push(release("web", ""))
	s.contains(s.kedgeExits(0, "sync", "prod"), "PersistentVolumeClaim $NS/data")
	s.gone("configmap/dropped", "deployment/web")
	s.exist("configmap/taken", "configmap/policy", "persistentvolumeclaim/data", "namespace/$NS")
}

func claim(name string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

func TestHistoryIsBoundedAndKeepsTheLastGoodRevision(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "", "history: 3"))
	s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	for number := 2; number <= 6; number++ {
		s.push(release("web", fmt.Sprintf("objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: BAD%d}}]", number), "history: 3"))
		s.awaitRevision("web", number, "failed")
	}
	s.awaitRevision("web", 4, absent)
	s.equal("revisions", strings.Fields(s.kubectl("get", "secrets", "-o", "jsonpath={..labels.version}")), "[1 5 6]")
	s.awaitRevision("web", 1, "deployed")
}

func TestAWaitHoldsNoWorkerAndANewerCommitEndsIt(t *testing.T) {
	s := newScenario(t)
	for i := range 26 {
		s.write(release(fmt.Sprint("stuck", i), "tag: hang", "timeout: 1h"))
	}
	s.push()
	s.startAgent("prod")
	for i := range 26 {
		s.await(fmt.Sprint("deployment/stuck", i), ".kind", "Deployment")
	}
	s.push(release("next", "tag: v1"), release("stuck0", "tag: v1", "timeout: 1h"))
	s.awaitRevision("next", 1, "deployed")
	s.awaitRevision("stuck0", 2, "deployed")
	s.awaitRevision("stuck0", 1, "failed")
	s.awaitRevision("stuck1", 1, "pending-install")
}

func TestTemplatesSeeTheCluster(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", `
objects:
  - |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: seen}
    data:
      version: {{ .Capabilities.KubeVersion.Version }}
      kind: "{{ .Capabilities.APIVersions.Has "batch/v1/CronJob" }}"
      found: {{ (lookup "v1" "Namespace" "" "default").metadata.name }}
      missing: "{{ len (lookup "v1" "Secret" "default" "none") }}"
      listed: "{{ gt (len (lookup "v1" "Namespace" "" "").items) 1 }}"
`))
	s.kedge("sync", "prod")
	version, err := clientset.Discovery().ServerVersion()
	s.check(err)
	s.has("configmap/seen", ".data", `{"found":"default","kind":"true","listed":"true","missing":"0","version":"`+version.GitVersion+`"}`)
}
