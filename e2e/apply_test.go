package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

// deployment is a list item of values, with further fields of its spec and of its container.
func deployment(name, spec, container string) string {
	return fmt.Sprintf(`
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: %[1]s}
    spec: {%[2]s selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{%[3]s name: app, image: "app:v1"}]}}}`,
		name, spec, container)
}

// widgets defines Widget.$NS.example.com in v1 and v2, with the given string fields in its spec.
func widgets(fields ...string) string {
	schema := "schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {" +
		strings.Join(fields, ": {type: string}, ") + ": {type: string}}}}}}"
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com}, ` +
		`spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [` +
		`{name: v1, served: true, storage: true, ` + schema + `}, {name: v2, served: true, storage: false, ` + schema + `}]}}`
}

func widget(version, spec string) string {
	return "{apiVersion: $NS.example.com/" + version + ", kind: Widget, metadata: {name: w}, spec: {" + spec + "}}"
}

func TestWhatServerSideApplyGetsWrongByItself(t *testing.T) {
	s := newScenario(t)
	withAccount := strings.Replace(deployment("strategy", "", ""), "containers:", "serviceAccountName: default, containers:", 1)
	s.push(release("web", "secret: {kept: a, dropped: b}\nobjects:"+withAccount))
	s.kedge("sync", "prod")
	s.apply("{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {dropped: Yg==}}", "--server-side") // it then has two holders
	s.push(release("web", "secret: {kept: a}\nobjects:"+deployment("strategy", "strategy: {type: Recreate},", "")+
		deployment("twice", "", `env: [{name: A, value: one}, {name: B, value: "$(A)"}, {name: A, value: two}],
      ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80, protocol: TCP}], readinessProbe: {tcpSocket: {port: metrics}},`)+`
  - {apiVersion: v1, kind: Service, metadata: {name: twice}, spec: {selector: {app: twice}, ports: [{port: 9090, targetPort: metrics}]}}
  - |
    apiVersion: v1
    kind: Service
    metadata: {name: nulls, annotations: null, creationTimestamp: null}
    spec: {ports: [{port: 80, nodePort: null}], selector: null, externalIPs: null}
  - |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: nulls}, data: {empty: null}}`))
	s.kedge("sync", "prod")
	s.has("secret/web", ".data", `{"kept":"YQ=="}`)
	s.has("deployment/strategy", ".spec.strategy", `{"type":"Recreate"}`)
	s.has("deployment/strategy", ".spec.template.spec.serviceAccountName", "")
	s.has("deployment/twice", ".spec.template.spec.containers[0].env", `[{"name":"B","value":"one"},{"name":"A","value":"two"}]`)
	s.has("deployment/twice", ".spec.template.spec.containers[0].readinessProbe.tcpSocket.port", "80")
	s.has("service/twice", ".spec.ports[0].targetPort", "80")
	s.has("configmap/nulls", ".data", `{"empty":""}`)
	s.kedge("drift", "prod")

	s.push(release("web", "objects:"+deployment("typo", "replica: 2,", "")))
	s.contains(s.kedgeExits(1, "sync", "prod"), "Deployment $NS/typo", ".spec.replica")
}

func TestAnImmutableFieldIsRefusedUnlessReplacementIsAllowed(t *testing.T) {
	s := newScenario(t)
	values := func(kind, annotations string) files {
		return release("web", "config: {type: "+kind+"}\nobjects: [{apiVersion: v1, kind: Secret, type: "+kind+", metadata: {name: typed, annotations: {"+annotations+"}}}]")
	}
	s.push(values("old", ""), release("db", "objects:"+statefulSet("db", "Retain")))
	s.kedge("sync", "prod")
	s.push(values("new", ""), release("db", "objects:"+strings.ReplaceAll(statefulSet("db", "Retain"), "1Gi", "2Gi")))
	s.contains(s.kedgeExits(1, "sync", "prod"),
		"Secret $NS/typed: type is immutable; nothing was changed", "StatefulSet $NS/db: spec.volumeClaimTemplates is immutable", "kedge.dev/replace")
	s.has("configmap/web", ".data.type", "old")

	s.push(values("new", `kedge.dev/replace: "true"`))
	s.kedge("sync", "prod/web")
	s.has("secret/typed", ".type", "new")
}

func TestARevisionTooLargeIsRefusedBeforeAnyWrite(t *testing.T) {
	s := newScenario(t)
	var noise strings.Builder
	for noise.Len() < 900_000 {
		noise.WriteString(rand.Text())
	}
	s.push(release("web", "config: {noise: "+noise.String()+"}"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "too large for a Secret")
	s.equal("writes", s.writes(s.user), "[]")
}

func TestCustomResourcesFollowTheirDefinitionAndSurviveAVersionChange(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "objects: ["+widget("v1", "size: S, colour: red")+", "+widgets("size", "colour")+"]"))
	s.kedge("sync", "prod")
	uid := s.get("widget.$NS.example.com/w", ".metadata.uid")
	s.push(release("web", "objects: ['"+widget("v2", "size: M, colour: null")+"', "+widgets("size", "colour")+"]"), release("other", ""))
	s.kedge("sync", "prod")
	s.has("widget.$NS.example.com/w", ".spec", `{"size":"M"}`)
	s.has("widget.$NS.example.com/w", ".metadata.uid", uid)
	s.kedge("drift", "prod")

	s.push(removed("web"))
	s.kedge("sync", "prod")
	s.gone("widget.$NS.example.com/w")
	s.exist("customresourcedefinition/widgets.$NS.example.com")
}

func TestAClusterScopedResourceComesWithItsDefinition(t *testing.T) {
	s := newScenario(t)
	values := func(size string) files {
		return release("web", "objects: ["+widget("v1", "size: "+size)+", "+strings.Replace(widgets("size"), "Namespaced", "Cluster", 1)+"]", "timeout: 30s")
	}
	s.push(values("S"))
	s.kedge("sync", "prod")
	s.push(values("M"))
	s.kedge("sync", "prod")
	s.has("widget.$NS.example.com/w", ".spec.size", "M")
}

func TestShippedDefinitionsAreUpgradedAndNeverDowngraded(t *testing.T) {
	s := newScenario(t)
	operator := func(name, version, definition, resource string, settings ...string) files {
		return files{
			"charts/" + name + "/Chart.yaml":              "{apiVersion: v2, name: " + name + ", version: " + version + "}",
			"charts/" + name + "/crds/widgets.yaml":       definition,
			"charts/" + name + "/templates/widget.yaml":   resource + "\n",
			"environments/prod/" + name + "/release.yaml": "chart: {path: /charts/" + name + "}\n" + strings.Join(settings, "\n"),
		}
	}
	const definition, colour = "customresourcedefinition/widgets.$NS.example.com", ".spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.colour.type"
	s.push(operator("one", "1.0.0", widgets("size"), "", "crds: false"))
	s.kedge("sync", "prod")
	s.gone(definition)

	// The user of the kind names no dependency, and gets it in the same sync all the same.
	s.push(operator("one", "1.0.0", widgets("size"), widget("v1", "size: S")),
		release("user", "objects: ["+strings.Replace(widget("v1", "size: L"), "name: w", "name: used", 1)+"]"))
	s.kedge("sync", "prod")
	s.push(operator("one", "2.0.0", widgets("size", "colour"), widget("v1", "colour: red")))
	s.kedge("sync", "prod")
	s.has(definition, colour, "string")

	s.push(operator("one", "1.0.0", widgets("size"), widget("v1", "size: S")), operator("two", "9.0.0", widgets("size", "age"), ""))
	s.kedge("sync", "prod")
	s.has(definition, colour, "string")
	s.push(removed("one"), removed("two"))
	s.kedge("sync", "prod")
	s.exist(definition)
}

func TestAnImmutableFieldThatOnlyTheServerKnowsFailsAtOnceAndStaysGuarded(t *testing.T) {
	s := newScenario(t)
	definition := strings.ReplaceAll(widgets("size", "colour"), "size: {type: string}",
		`size: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: it is immutable}]}`)
	s.push(release("web", "objects: ["+definition+", "+widget("v1", "size: S, colour: red")+"]", "timeout: 1h"))
	s.startAgent("prod")
	s.kedge("sync", "prod")
	s.push(release("web", "objects: ["+definition+", "+widget("v1", "size: L, colour: red")+"]", "timeout: 1h"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "Widget $NS/w: spec.size is immutable")
	s.patch("widget.$NS.example.com/w", "kubectl-edit", "spec: {colour: blue}")
	s.await("widget.$NS.example.com/w", ".spec.colour", "red")
}

func TestADefinitionKeepsTheNullsOfItsSchema(t *testing.T) {
	s := newScenario(t)
	definition := strings.ReplaceAll(widgets("size"), "size: {type: string}", "size: {type: string, nullable: true, enum: [S, null]}")
	s.push(release("web", "objects: ['"+definition+"']"))
	s.kedge("sync", "prod")
	s.has("customresourcedefinition/widgets.$NS.example.com", ".spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.size.enum", `["S",null]`)
	s.kedge("drift", "prod")
}

func TestAMalformedObjectFailsWithoutWaitingForTheTimeout(t *testing.T) {
	s := newScenario(t)
	s.push(
		release("quantity", "objects:"+deployment("web", "", "resources: {limits: {memory: 1GB}},"), "timeout: 1h"),
		release("base64", "objects: [{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: 'plain hunter2'}}]", "timeout: 1h"),
		release("name", "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a/b}}]", "timeout: 1h"))
	output := s.kedgeExits(1, "sync", "prod")
	s.contains(output, "quantities must match", "illegal base64", "a name or namespace may not contain '/'")
	s.lacks(output, "hunter2")
}
