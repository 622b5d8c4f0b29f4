package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// edit is a strategic merge patch, and a path that shows whether it holds.
type edit struct {
	ref, patch, path string
	// rendered edits are undone whoever makes them, spared ones never, and the rest if a person does.
	rendered, spared bool
}

func randomEdit(random *rand.Rand, n int) edit {
	const container = ".spec.template.spec.containers[0]"
	inContainer := func(fields string) string {
		return `{"spec": {"template": {"spec": {"containers": [{"name": "app", ` + fields + `}]}}}}`
	}
	f := fmt.Sprintf
	key := f("k%d", n%30) // each rendered key is edited at most twice, which is no fight
	edits := []edit{
		{ref: "configmap/web", patch: f(`{"data": {%q: "x%d"}}`, key, n), path: ".data." + key, rendered: true},
		{ref: "configmap/web", patch: f(`{"data": {%q: null}}`, key), path: ".data." + key, rendered: true},
		{ref: "configmap/web", patch: f(`{"data": {"new%d": "x"}}`, n), path: f(".data.new%d", n)},
		{ref: "service/web", patch: f(`{"metadata": {"labels": {"l%d": "x"}}}`, n), path: f(".metadata.labels.l%d", n)},
		{ref: "service/web", patch: f(`{"spec": {"ports": [{"name": "p%[1]d", "port": 1%[1]d}]}}`, 100+n), path: f(`.spec.ports[?(@.name=="p%d")].port`, 100+n)},
		{ref: "secret/web", patch: f(`{"data": {"new%d": "eA=="}}`, n), path: f(".data.new%d", n), spared: true},
		{ref: "deployment/web", patch: f(`{"spec": {"template": {"metadata": {"annotations": {"a%d": "x"}}}}}`, n), path: f(".spec.template.metadata.annotations.a%d", n)},
		{ref: "deployment/web", patch: inContainer(f(`"env": [{"name": "E%d", "value": "x"}]`, n)), path: container + f(`.env[?(@.name=="E%d")].value`, n)},
		{ref: "deployment/web", patch: inContainer(f(`"resources": {"limits": {"example.com/r%d": "1"}}`, n)), path: container + f(`.resources.limits.example\.com/r%d`, n)},
	}
	if n%3 != 0 { // a person's turn: these would soon be fights with a controller
		edits = append(edits,
			edit{ref: "deployment/web", patch: inContainer(`"image": "other:v2"`), path: container + ".image"},
			edit{ref: "deployment/web", patch: inContainer(`"args": ["b", "a"]`), path: container + ".args"},
			edit{ref: "deployment/web", patch: inContainer(`"env": [{"name": "A", "value": null, "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]`), path: container + `.env[?(@.name=="A")]`},
			edit{ref: "deployment/web", patch: inContainer(`"livenessProbe": {"exec": {"command": ["true"]}}`), path: container + ".livenessProbe"},
			edit{ref: "deployment/web", patch: inContainer(`"readinessProbe": {"tcpSocket": null, "exec": {"command": ["true"]}}`), path: container + ".readinessProbe"},
			edit{ref: "deployment/web", patch: `{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}`, path: ".spec.strategy"},
			edit{ref: "deployment/web", patch: `{"spec": {"revisionHistoryLimit": 3}}`, path: ".spec.revisionHistoryLimit"},
			edit{ref: "deployment/web", patch: `{"spec": {"template": {"spec": {"initContainers": [{"name": "debug", "image": "shell"}]}}}}`, path: ".spec.template.spec.initContainers"},
			edit{ref: "deployment/web", patch: `{"spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}}`, path: ".spec.template.spec.nodeSelector"},
			edit{ref: "service/web", patch: `{"spec": {"selector": {"canary": "yes"}}}`, path: ".spec.selector"},
			edit{ref: "service/web", patch: `{"spec": {"type": "NodePort"}}`, path: ".spec.type"},
			edit{ref: "secret/web", patch: `{"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}}`, path: ".metadata.annotations"})
	}
	return edits[random.IntN(len(edits))]
}

func TestRandomEditsAreUndoneOrRightlyLeft(t *testing.T) {
	s := newScenario(t)
	config := map[string]string{}
	for i := range 30 {
		config[fmt.Sprint("k", i)] = "v"
	}
	encoded, err := json.Marshal(config)
	s.check(err)
	s.push(release("web", fmt.Sprintf("secret: {a: b}\nconfig: %s\nobjects:", encoded)+
		deployment("web", "replicas: 0,", "args: [a, b], env: [{name: A, value: a}], readinessProbe: {tcpSocket: {port: 80}},")+`
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}`))
	s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")

	random := rand.New(rand.NewPCG(1, 2))
	staying := map[edit]string{}
	for n := range 60 {
		e, byPerson := randomEdit(random, n), n%3 != 0
		manager := "some-controller"
		if byPerson {
			manager = []string{"kubectl-edit", "kubectl-patch", "k9s", "dashboard"}[random.IntN(4)]
		}
		s.Logf("%s patches %s: %s", manager, e.ref, e.patch)
		before := s.get(e.ref, e.path)
		client, name := s.locate(e.ref)
		_, err := client.Patch(s.Context(), name, types.StrategicMergePatchType, []byte(e.patch), metav1.PatchOptions{FieldManager: manager})
		s.check(err)
		if e.rendered || byPerson && !e.spared {
			s.await(e.ref, e.path, before)
		} else if staying[e] = s.get(e.ref, e.path); staying[e] == before {
			s.Fatalf("the edit was undone")
		}
	}
	s.kedge("sync", "prod")
	for e, value := range staying {
		s.has(e.ref, e.path, value)
	}
	s.gone(revisionRef("web", 2))
}
