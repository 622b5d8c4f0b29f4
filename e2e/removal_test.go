package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kedge/internal/testbed/gittest"
)

func statefulSet(name, whenDeleted string) string {
	return fmt.Sprintf(`
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: %[1]s}
    spec:
      serviceName: %[1]s
      selector: {matchLabels: {app: %[1]s}}
      persistentVolumeClaimRetentionPolicy: {whenDeleted: %[2]s}
      template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: db, image: "db:v1"}]}}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`, name, whenDeleted)
}

func TestARemovedDatabaseReturnsWithItsDataAndPassword(t *testing.T) {
	s := newScenario(t)
	database := release("db", randomSecret+statefulSet("db", "Retain")+statefulSet("cascading", "Delete"))
	s.push(database, release("cache", randomSecret), release("other", ""))
	s.kedge("sync", "prod")
	password, volume := s.get("secret/db-generated", ".data.password"), s.get("persistentvolumeclaim/data-db-0", ".metadata.uid")

	s.push(removed("db"), removed("cache"))
	s.contains(s.kedgeExits(0, "sync", "prod"), "Secret $NS/db-generated", "StatefulSet $NS/cascading")
	s.gone("statefulset/db", "configmap/db", "secret/cache-generated", revisionRef("db", 1))
	s.exist("statefulset/cascading", "persistentvolumeclaim/data-cascading-0")

	s.push(release("thief", "objects: [{apiVersion: v1, kind: Secret, metadata: {name: db-generated}}]"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "belongs to Helm release db")

	s.push(removed("thief"), database)
	s.kedge("sync", "prod")
	s.has("secret/db-generated", ".data.password", password)
	s.has("secret/db-generated", `.metadata.labels.kedge\.dev/kept`, "")
	s.has("persistentvolumeclaim/data-db-0", ".metadata.uid", volume)
	s.kedge("drift", "prod")
}

func TestAPasswordOutlivesAnUnfinishedUninstallAndAChangeOfName(t *testing.T) {
	s := newScenario(t)
	values := strings.Replace(randomSecret, "{{ .Release.Name }}", "db", 1) + "  - " + claim("data")
	s.push(release("db", values, "timeout: 3s", "wait: false"), release("other", ""))
	s.kedge("sync", "prod")
	password := s.get("secret/db-generated", ".data.password")

	s.patch("configmap/db", "operator", "metadata: {finalizers: [example.com/hold]}")
	s.push(removed("db"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "ConfigMap $NS/db is still there", "example.com/hold")
	s.patch("configmap/db", "operator", "metadata: {finalizers: null}")
	s.push(release("db", values))
	s.kedge("sync", "prod")
	s.has("secret/db-generated", ".data.password", password)

	s.push(release("db", values, "name: renamed"))
	s.kedge("sync", "prod", "--confirm-delete")
	s.has("secret/db-generated", ".data.password", password)
	s.gone("configmap/db")

	// The claim was let go of earlier, and the Secret still stays with it.
	s.push(release("db", strings.Replace(randomSecret, "{{ .Release.Name }}", "db", 1), "name: renamed"))
	s.kedge("sync", "prod")
	s.push(removed("db"))
	s.kedge("sync", "prod")
	s.exist("secret/db-generated", "persistentvolumeclaim/data")
}

func TestTheOwnerOfAClaimStays(t *testing.T) {
	s := newScenario(t)
	s.push(release("db", ""), release("other", ""))
	s.kedge("sync", "prod")
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: middle, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: db, uid: %s}]}}`,
		s.get("configmap/db", ".metadata.uid")))
	s.apply(claim(fmt.Sprintf("data, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: middle, uid: %s}]", s.get("configmap/middle", ".metadata.uid"))))
	s.push(removed("db"))
	s.contains(s.kedgeExits(0, "sync", "prod"), "ConfigMap $NS/db (deleting it would delete a volume)")
	s.exist("configmap/db")
}

func TestAnObjectThatMovesIsHandedOver(t *testing.T) {
	s := newScenario(t)
	moving := func(from string) string {
		return "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: moving}, data: {" + from + ": here}}]"
	}
	s.push(release("a", moving("a")), release("b", "", "dependsOn: [a]"))
	s.startAgent("prod")
	s.kedge("sync", "prod")
	uid := s.get("configmap/moving", ".metadata.uid")

	s.push(release("b", moving("b"), "dependsOn: [a]"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "ConfigMap $NS/moving belongs to release $NS/a, which still renders it; nothing was changed")

	s.push(release("a", ""))
	s.kedge("sync", "prod")
	s.has("configmap/moving", ".data", `{"b":"here"}`)

	s.push(removed("b"), release("c", moving("c")))
	s.kedge("sync", "prod")
	s.has("configmap/moving", ".data", `{"c":"here"}`)
	s.has("configmap/moving", ".metadata.uid", uid)
}

func TestTheDeletionBrake(t *testing.T) {
	s := newScenario(t)
	s.push(release("a", ""), release("b", ""), release("c", ""), release("d", ""), release("e", ""), release("f", ""))
	s.kedge("sync", "prod")

	s.push(removed("a"), removed("b"), removed("c"), removed("d"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "prod/a, prod/b, prod/c, prod/d", "Kedge-Confirm-Delete", "--confirm-delete")
	s.exist("configmap/a", "configmap/d")
	s.kedge("sync", "prod", "--confirm-delete")
	s.gone("configmap/a", "configmap/d")

	s.push(release("e", "", "name: renamed"))
	s.contains(s.kedgeExits(1, "sync", "prod"), "$NS/e by $NS/renamed")
	s.gone("configmap/renamed")
	s.repo.Push("Rename e\n\nKedge-Confirm-Delete: prod/e", files{"NOTE": "renamed"})
	s.kedge("sync", "prod")
	s.gone("configmap/e")

	// A folder that moves and breaks in one commit is not a removed release.
	s.push(removed("f"), files{"environments/prod/g/release.yaml": "name: [f\n"})
	s.contains(s.kedgeExits(1, "sync", "prod"), "nothing is uninstalled while prod/g can't be read")
	s.push(files{"environments/prod": gittest.Deleted})
	s.kedgeExits(1, "sync", "prod")
	s.exist("configmap/f", "configmap/renamed")
}

func TestTheOwnerOfANamespaceStays(t *testing.T) {
	s := newScenario(t)
	s.push(release("tenant", "objects: ["+widget("v1", "size: S")+", "+strings.Replace(widgets("size"), "Namespaced", "Cluster", 1)+"]"), release("other", ""))
	s.kedge("sync", "prod")
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: $NS-tenant, ownerReferences: [{apiVersion: $NS.example.com/v1, kind: Widget, name: w, uid: %s}]}}`,
		s.get("widget.$NS.example.com/w", ".metadata.uid")))
	s.apply(claim("data, namespace: $NS-tenant"), "--namespace=$NS-tenant")
	s.push(removed("tenant"))
	s.contains(s.kedgeExits(0, "sync", "prod"), "w (deleting it would delete a volume)")
	s.exist("widget.$NS.example.com/w")
}
