package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
)

type finding struct{ Release, Field, Change, Stored, Live, Writer, Action, Detail string }

// drifted returns what kedge drift finds, as "change field by writer: action", sorted.
func (s *scenario) drifted(target string) []string {
	s.Helper()
	result := s.try(s.command(s.user, binary, "drift", target, "-o", "json"))
	var findings []finding
	if err := json.Unmarshal([]byte(result.stdout), &findings); err != nil || result.code != min(len(findings), 1) {
		s.Fatalf("kedge drift exits with %d: %s", result.code, result)
	}
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s by %s: %s", f.Change, f.Field, f.Writer, f.Action)), " "))
	}
	slices.Sort(lines)
	return lines
}

// guarded returns once the agent has dealt with every change so far, as shown by its undoing a later one.
func (s *scenario) guarded(configMap string) {
	s.Helper()
	s.patch(configMap, "kubectl-patch", "data: {probe: x}")
	s.await(configMap, ".data.probe", "")
}

func TestDriftIsNamedAndUndone(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "{tag: v1, config: {changed: a, removed: b}, secret: {password: swordfish}, objects: ["+
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: deleted}}, {apiVersion: v1, kind: ConfigMap, metadata: {name: recreated}, data: {a: b}}, "+
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: []}, "+widgets("size")+", "+widget("v1", "size: S")+"]}"))
	s.kedge("sync", "prod")
	s.equal("drift", s.drifted("prod"), "[]")

	edit := func() {
		s.patch("configmap/web", "kubectl-edit", "data: {changed: x, removed: null, added: z}")
		s.patch("secret/web", "k9s", "stringData: {password: letmein}")
		s.patch("clusterrole/$NS", "kubectl-label", "metadata: {labels: {kedge.dev/owner: null}}")
		s.patch("widget.$NS.example.com/w", "some-operator", "spec: {size: L}")
		s.kubectl("scale", "deployment/web", "--replicas=3")
		s.kubectl("set", "env", "deployment/web", "DEBUG=1")
		s.kubectl("delete", "serviceaccount/deleted")
	}
	undone := func() {
		s.await("configmap/web", ".data", `{"changed":"a","removed":"b"}`)
		s.await("secret/web", ".data.password", "c3dvcmRmaXNo")
		s.await("clusterrole/$NS", `.metadata.labels.kedge\.dev/owner`, "$NS")
		s.await("widget.$NS.example.com/w", ".spec.size", "S")
		s.await("deployment/web", ".spec.replicas", "1")
		s.await("deployment/web", ".spec.template.spec.containers[0].env", "")
		s.await("serviceaccount/deleted", ".kind", "ServiceAccount")
		s.await("configmap/recreated", ".data", `{"a":"b"}`)
	}
	edit()
	s.kubectl("delete", "configmap/recreated")
	s.kubectl("create", "configmap", "recreated", "--from-literal=c=d")
	s.contains(strings.Join(s.drifted("prod/web"), "\n"),
		"added data.added by kubectl-edit: reported", "changed data.changed by kubectl-edit", "removed data.removed by unknown",
		"changed data.password by k9s", "removed metadata.labels.kedge.dev/owner by unknown", "changed spec.size by some-operator",
		"changed spec.replicas by kubectl", "added spec.template.spec.containers[name=app].env by kubectl-set", "deleted by unknown", "recreated by kubectl-create")
	s.lacks(s.kedgeExits(1, "drift", "prod", "-o", "markdown"), "swordfish", "letmein", "c3dvcmRmaXNo", "bGV0bWVpbg")

	s.startAgent("prod") // it finds what happened while none was running
	undone()
	edit()
	undone()
	s.equal("drift", s.drifted("prod"), "[]")
	s.gone(revisionRef("web", 2))
}

func TestWhatMayBeTheOnlyCopyOrIsAnothersStays(t *testing.T) {
	s := newScenario(t)
	const ignore = "drift: {ignore: [{kind: ConfigMap, paths: [/data/ignored]}]}"
	s.push(release("web", "{tag: v1, config: {ignored: a, theirs: a}, secret: {a: b}, objects: ["+claim("data")+"]}", ignore))
	s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	s.await("persistentvolumeclaim/data", ".status.phase", "Bound")
	s.patch("persistentvolumeclaim/data", "kubectl-edit", "spec: {resources: {requests: {storage: 2Gi}}}")
	s.patch("secret/web", "kubectl-patch", "{stringData: {added: key}, metadata: {finalizers: [example.com/hold]}}")
	s.patch("configmap/web", "kubectl-edit", "data: {ignored: mine}")
	s.patch("configmap/web", "some-controller", "metadata: {annotations: {note: hello}}")
	s.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {theirs: b}}", "--server-side", "--force-conflicts", "--field-manager=terraform")
	s.kubectl("rollout", "restart", "deployment/web")
	s.guarded("configmap/web")
	s.has("configmap/web", ".data", `{"ignored":"mine","theirs":"b"}`)
	s.has("configmap/web", ".metadata.annotations.note", "hello")
	s.equal("drift", s.drifted("prod"), "[added data.added by kubectl-patch: left "+
		"added metadata.finalizers[example.com/hold] by kubectl-patch: left changed data.theirs by terraform: conflict "+
		"changed spec.resources.requests.storage by kubectl-edit: left]")

	s.push(release("web", "{tag: v2, config: {ignored: c, theirs: a}, secret: {a: c}, objects: ["+claim("data, labels: {a: b}")+"]}", ignore))
	s.contains(s.kedgeExits(1, "sync", "prod"), "ConfigMap $NS/web: conflict over data.theirs, which terraform applies", "nothing was changed")
	s.push(release("web", "{tag: v2, config: {ignored: c}, secret: {a: c}, objects: ["+claim("data, labels: {a: b}")+"]}", ignore))
	s.kedge("sync", "prod")
	s.has("configmap/web", ".data", `{"ignored":"mine","theirs":"b"}`)
	s.has("secret/web", ".data", `{"a":"Yw==","added":"a2V5"}`)
	s.has("persistentvolumeclaim/data", ".spec.resources.requests.storage", "2Gi")
	s.patch("secret/web", "kubectl-patch", "metadata: {finalizers: null}")
}

func TestModesReportAndOffRepairNothing(t *testing.T) {
	s := newScenario(t)
	s.push(release("report", "config: {a: b}", "drift: {mode: report}"), release("never", "config: {a: b}", `drift: {mode: "off"}`), release("probe", ""))
	s.startAgent("prod")
	s.kedge("sync", "prod")
	s.patch("configmap/report", "kubectl-edit", "data: {a: edited}")
	s.patch("configmap/never", "kubectl-edit", "data: {a: edited}")
	s.kedge("sync", "prod")
	s.guarded("configmap/probe")
	s.equal("drift", s.drifted("prod"), "[changed data.a by kubectl-edit: reported]")
	s.has("configmap/never", ".data.a", "edited")

	s.push(release("report", "config: {a: b}"))
	s.await("configmap/report", ".data.a", "b")
	s.gone(revisionRef("report", 2))

	s.push(release("report", "config: {a: b}", "drift: {mode: report}"))
	s.kedge("sync", "prod")
	s.expect(0, s.tool("helm3", "upgrade", "report", "charts/app", "--set=config.a=manual"))
	s.kedge("sync", "prod")
	s.equal("drift", s.drifted("prod"), "[changed data.a by helm: reported release by helm: reported]")
	s.gone(revisionRef("report", 3))
}

func TestAControllerThatWritesBackEndsInAConflict(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "config: {fought: a, other: a}"))
	s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	for range 5 { // a person is undone every time
		s.patch("configmap/web", "kubectl-edit", "data: {fought: person}")
		s.await("configmap/web", ".data.fought", "a")
	}
	for range 3 {
		s.patch("configmap/web", "stubborn", "data: {fought: b}")
		s.await("configmap/web", ".data.fought", "a")
	}
	s.patch("configmap/web", "stubborn", "data: {fought: b}")
	s.eventually("a conflict", func() bool { return slices.Contains(s.drifted("prod"), "changed data.fought by stubborn: conflict") })
	s.patch("configmap/web", "kubectl-edit", "data: {other: b}")
	s.await("configmap/web", ".data", `{"fought":"b","other":"a"}`)

	s.patch("configmap/web", "stubborn", "data: {fought: a}") // once it agrees, the field is guarded again
	s.patch("configmap/web", "stubborn", "data: {fought: b}")
	s.await("configmap/web", ".data.fought", "a")
}

func TestAnObjectThatCannotBeRepairedHoldsUpNoOther(t *testing.T) {
	s := newScenario(t)
	s.apply(widgets("size"))
	s.kubectl("wait", "--for=condition=Established", "customresourcedefinition/widgets.$NS.example.com")
	s.push(release("web", "objects: ["+widget("v1", "size: S")+"]"))
	agent := s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	s.kubectl("delete", "customresourcedefinition/widgets.$NS.example.com")
	s.eventually("the repair fails again and again", func() bool { return strings.Count(agent.Log(), "can't guard") >= 4 })
	s.guarded("configmap/web")

	s.apply(widgets("size"))
	s.await("widget.$NS.example.com/w", ".spec.size", "S")
}

func TestAnAutoscalerChangesNoReplicaCountBySurprise(t *testing.T) {
	s := newScenario(t)
	const autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
		"spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
	sync := func(values, replicas string) {
		s.Helper()
		s.push(release("web", values))
		s.kedge("sync", "prod")
		s.has("deployment/web", ".spec.replicas", replicas)
	}
	sync("{tag: v1, replicas: 3}", "3")
	sync("{tag: v1, replicas: null, objects: ["+autoscaler+"]}", "3")
	s.kubectl("scale", "deployment/web", "--replicas=4")
	sync("{tag: v2, replicas: 2, objects: ["+autoscaler+"]}", "4")
	s.push(release("web", "{tag: v2, replicas: 2}"))
	s.lacks(s.kedgeExits(0, "sync", "prod"), "spec.replicas") // it is no drift
	s.has("deployment/web", ".spec.replicas", "2")

	s.apply(autoscaler) // one that isn't the release's counts too
	s.patch("deployment/web", "kube-controller-manager", "spec: {replicas: 5}")
	sync("{tag: v3, replicas: 2}", "5")
	s.equal("drift", s.drifted("prod"), "[]")
	s.startAgent("prod")
	s.guarded("configmap/web")
	s.kubectl("delete", "horizontalpodautoscaler/web")
	s.await("deployment/web", ".spec.replicas", "2")
}

func TestManualHelmCommandsAreUndone(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "config: {a: first}"+randomSecret))
	s.kedge("sync", "prod")
	s.push(release("web", "config: {a: git}"+randomSecret))
	s.kedge("sync", "prod")
	password := s.get("secret/web-generated", ".data.password")
	returned := func(revision int) {
		s.Helper()
		s.awaitRevision("web", revision, "deployed")
		s.await("configmap/web", ".data", `{"a":"git"}`)
		s.await("secret/web-generated", ".data.password", password)
		s.gone("deployment/web")
	}

	s.helm("upgrade", "web", "charts/app", "--force-conflicts", "--set=tag=v1,config.a=manual,config.b=added")
	s.contains(strings.Join(s.drifted("prod"), "\n"), "release by helm: reported", "changed data.a by helm")
	agent := s.startAgent("prod")
	returned(4)
	s.expect(0, s.tool("helm3", "rollback", "web", "1"))
	returned(6)
	s.helm("uninstall", "web")
	returned(1)
	s.eventually("three reports", func() bool { return strings.Count(agent.Log(), "Release "+s.ns+"/web") == 3 })

	s.helm("uninstall", "web", "--keep-history")
	s.kedge("sync", "prod")
	returned(2)
	namespace := s.get("namespace/$NS", ".metadata.uid")
	s.kubectl("delete", "namespace", "$NS", "--wait=false")
	s.eventually("the namespace is made anew", func() bool {
		return !slices.Contains([]string{namespace, absent}, s.get("namespace/$NS", ".metadata.uid"))
	})
	returned(1)
}

// rewriteImages serves a webhook that moves the images of the scenario's Deployments to a mirror.
func (s *scenario) rewriteImages() {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var deployment appsv1.Deployment
		if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &deployment) != nil {
			return
		}
		image := "mirror/" + strings.TrimPrefix(deployment.Spec.Template.Spec.Containers[0].Image, "mirror/")
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": %q}]`, image),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.Cleanup(server.Close)
	bundle, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.check(err)
	s.apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
		name: mirror.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %s},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
		rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]}]}`, server.URL, bundle))
	s.Cleanup(func() { s.kubectl("delete", "mutatingwebhookconfiguration/$NS") })
	s.kubectl("create", "namespace", "$NS")
	s.eventually("the webhook is called", func() bool {
		return strings.Contains(s.kubectl("create", "deployment", "x", "--image=x", "--dry-run=server", "-o", "yaml"), "mirror/x")
	})
}

func TestNoFalseDrift(t *testing.T) {
	s := newScenario(t)
	s.rewriteImages()
	values := func(limit string) string {
		return randomSecret + deployment("web", "strategy: {}, paused: false,",
			`resources: {limits: {cpu: `+limit+`, memory: 1024Mi}, requests: {cpu: 0.5}}, args: [], tty: false, securityContext: null,
      env: [{name: A, value: ""}, {name: B, value: b}], ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}],`) + statefulSet("db", "Retain") + `
  - {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "job:ok"}]}}}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: $NS}}]}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-part, labels: {part: $NS}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: $NS}
    webhooks: [{name: idle.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1", caBundle: ""}}]`
	}
	s.push(release("web", values("2000m")))
	s.kedge("sync", "prod")
	s.push(release("web", values("1000m")))
	first := s.startAgent("prod")
	s.awaitRevision("web", 2, "deployed")
	s.has("deployment/web", ".spec.template.spec.containers[0].image", "mirror/app:v1")
	s.await("job/once", ".kind", absent)
	s.await("clusterrole/$NS", ".rules[0].verbs[0]", "get")
	s.kubectl("patch", "validatingwebhookconfiguration/$NS", "--type=json", `--patch=[{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "Y2E="}]`)
	s.kubectl("patch", "deployment/web", "--type=json", `--patch=[{"op": "move", "from": "/spec/template/spec/containers/0/env/0", "path": "/spec/template/spec/containers/0/env/1"}]`)
	s.kedge("sync", "prod")
	first.stop()
	s.lacks(first.Log(), "drift")

	second := s.startAgent("prod")
	s.awaitLog(second, "guarding")
	s.kedge("sync", "prod")
	s.equal("drift", s.drifted("prod"), "[]")
	s.equal("writes after a restart", s.writes(second.user), "[]")

	s.kubectl("set", "image", "deployment/web", "app=other:v1")
	s.await("deployment/web", ".spec.template.spec.containers[0].image", "mirror/app:v1")
	s.kedge("sync", "prod", "--force")
	s.has("validatingwebhookconfiguration/$NS", ".webhooks[0].clientConfig.caBundle", "Y2E=")
}

func TestAnAddedFieldThatIsImmutableHoldsUpNothing(t *testing.T) {
	s := newScenario(t)
	values := func(step string) files {
		return release("db", "objects:\n  - "+claim("data, labels: {step: "+step+"}")+
			"\n  - {apiVersion: v1, kind: ConfigMap, metadata: {name: sealed, labels: {step: "+step+"}}}", "wait: false")
	}
	s.push(values("one"))
	s.kedge("sync", "prod")
	// As when a volume is brought back from a backup.
	s.kubectl("delete", "persistentvolumeclaim/data")
	s.apply(strings.Replace(claim("data"), "spec: {", "spec: {volumeName: $NS-restored, ", 1))
	s.patch("configmap/sealed", "kubectl-edit", "{immutable: true, metadata: {labels: {extra: x}}}")
	s.kedge("sync", "prod")
	s.contains(strings.Join(s.drifted("prod"), "\n"), "added immutable by kubectl-edit: left", "added spec.volumeName by kubectl-client-side-apply: left")
	s.has("configmap/sealed", ".metadata.labels.extra", "")

	s.push(values("two"))
	s.kedge("sync", "prod")
	s.has("persistentvolumeclaim/data", ".metadata.labels.step", "two")
	s.has("persistentvolumeclaim/data", ".spec.volumeName", "$NS-restored")
	s.has("configmap/sealed", ".metadata.labels.step", "two")
}

func TestAnEmptyMapThatWasRemovedIsDrift(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "objects:\n  - "+strings.ReplaceAll(widgets("selfSigned", "size"), "selfSigned: {type: string}", "selfSigned: {type: object}")+
		"\n  - "+widget("v1", "size: S, selfSigned: {}")+
		strings.Replace(deployment("web", "", "resources: {limits: {}},"), "containers:", "nodeSelector: {}, containers:", 1)))
	s.kedge("sync", "prod")
	s.patch("widget.$NS.example.com/w", "kubectl-edit", "spec: {selfSigned: null}")
	s.kubectl("rollout", "restart", "deployment/web")
	s.equal("drift", s.drifted("prod"), "[removed spec.selfSigned by unknown: reported]")
	s.kedge("sync", "prod")
	s.has("widget.$NS.example.com/w", ".spec.selfSigned", "{}")
}

func TestAVariableThatIsAppendedToOverrideAnotherIsDrift(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "objects:"+deployment("web", "", "env: [{name: A, value: a}, {name: B, value: b}],")))
	s.kedge("sync", "prod")
	s.kubectl("patch", "deployment/web", "--type=json", `--patch=[{"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": {"name": "A", "value": "mine"}}]`)
	s.equal("drift", s.drifted("prod"), "[changed spec.template.spec.containers[name=app].env[name=A] by kubectl-patch: reported]")
	s.kedge("sync", "prod")
	s.has("deployment/web", ".spec.template.spec.containers[0].env", `[{"name":"A","value":"a"},{"name":"B","value":"b"}]`)
	s.equal("drift", s.drifted("prod"), "[]")
}

func TestAKeyThatAControllerAddsIsReportedUnlessTheSecretIsThereToBeFilled(t *testing.T) {
	s := newScenario(t)
	values := func(value string) files {
		return release("web", "{secret: {a: "+value+"}, objects: [{apiVersion: v1, kind: Secret, metadata: {name: empty}}]}")
	}
	s.push(values("one"))
	s.startAgent("prod")
	s.kedge("sync", "prod")
	s.patch("secret/empty", "cert-controller", "stringData: {added: x}")
	s.patch("secret/web", "rotator", "{stringData: {added: x}, metadata: {finalizers: [example.com/hold]}}")
	s.equal("drift", s.drifted("prod"), "[added data.added by rotator: left]")

	s.push(values("two"))
	s.kedge("sync", "prod")
	s.has("secret/web", ".data.added", "eA==")
	s.eventually("the finding is still open", func() bool { return s.statusOf("web").Drift == 1 })
	s.patch("secret/web", "rotator", "metadata: {finalizers: null}")
}
