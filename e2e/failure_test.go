package e2e

import (
	"slices"
	"testing"

	"kedge/internal/testbed"
)

func TestATimeoutNamesThePodsReasonAndLaterReadinessDeploys(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: missing\nobjects:"+hookJob("name: after", "post-install", "ok", ""), "timeout: 10s"),
		release("unawaited", "tag: hang", "wait: false"))
	s.startAgent("prod")
	s.awaitRevision("unawaited", 1, "deployed")
	s.awaitRevision("web", 1, "failed")
	s.contains(s.kedge("history", "prod/web", "-o", "json"), `"readiness"`, "Deployment $NS/web", "ImagePull")
	s.gone("job/after")

	s.kubectl("annotate", "pods", "--selector=app=web", "testbed/tag=ok")
	s.awaitRevision("web", 1, "deployed")
	s.exist("job/after")
}

func TestRestoreRunsRollbackHooksAndPrunesWhatTheFailureCreated(t *testing.T) {
	s := newScenario(t)
	good := release("web", "tag: v1\nobjects:"+hookJob("name: undo", "post-rollback", "ok", ""), "onFailure: restore")
	bad := release("web", "tag: v2\nobjects:\n  - {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"+hookJob("name: verify", "post-upgrade", "fail", ""), "onFailure: restore")
	s.push(good)
	s.kedge("sync", "prod")
	s.push(bad)
	s.contains(s.kedgeExits(1, "sync", "prod"), "revision 1 was restored")
	s.awaitRevision("web", 3, "deployed")
	s.has("deployment/web", ".spec.template.spec.containers[0].image", "app:v1")
	s.exist("job/undo")
	s.gone("configmap/extra")

	s.kedgeExits(1, "sync", "prod")
	s.push(good)
	s.kedge("sync", "prod")
	s.gone(revisionRef("web", 4))

	s.push(bad) // once Git has gone back, the same inputs get another try
	s.kedgeExits(1, "sync", "prod")
	s.awaitRevision("web", 4, "failed")
}

func TestAFailedUpgradeIsGuardedAsFarAsItGot(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "{tag: v1, config: {a: one}}"))
	s.kedge("sync", "prod")
	// ConfigMaps are applied before the Service that is refused, and Deployments after it.
	s.push(release("web", `
tag: v2
config: {a: two}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 70000}]}}`))
	s.contains(s.kedgeExits(1, "sync", "prod"), "[api]", "Service $NS/web", "70000")

	s.patch("configmap/web", "kubectl-edit", "data: {a: edited}")
	s.patch("deployment/web", "kubectl-edit", "spec: {replicas: 3}")
	s.startAgent("prod")
	s.await("configmap/web", ".data.a", "two")
	s.await("deployment/web", ".spec.replicas", "1")
	s.has("deployment/web", ".spec.template.spec.containers[0].image", "app:v1")

	s.push(release("web", "{tag: v1, config: {a: one}}"))
	s.awaitRevision("web", 3, "deployed")
	s.gone("configmap/extra")
}

func TestAFailureThatMayPassIsRetriedInTheSameRevision(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", `
objects:
  - {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "job:ok"}]}}}}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: far, namespace: $NS-far}, spec: {rules: [{host: example.com}]}}`))
	agent := s.startAgent("prod")
	s.awaitRevision("web", 1, "failed")
	s.await("job/once", ".kind", absent)
	s.kubectl("create", "namespace", "$NS-far")
	s.awaitRevision("web", 1, "deployed")
	runs := slices.DeleteFunc(s.writes(agent.user), func(request testbed.Request) bool { return request.Object.Resource != "jobs" })
	s.equal("runs of the Job", len(runs), 1)
}

func TestDependenciesGoFirstAndLeaveLast(t *testing.T) {
	s := newScenario(t)
	s.push(release("db", "tag: hang"), release("web", "objects:"+hookJob("name: drain", "pre-delete", "hang", ""), "dependsOn: [db]"), release("apart", ""))
	s.startAgent("prod")
	s.awaitRevision("apart", 1, "deployed")
	s.eventually("web waits", func() bool { return s.statusOf("web").Message == "waits for db" })
	s.gone("configmap/web")
	s.push(release("db", "tag: v1"))
	s.awaitRevision("web", 1, "deployed")

	s.push(removed("db"), removed("web"))
	s.await("job/drain", ".status.active", "1")
	s.eventually("db waits", func() bool { return s.statusOf("db").Message == "web depends on it" })
	s.exist("deployment/db")
	s.kubectl("annotate", "pods", "--selector=job-name=drain", "testbed/tag=ok")
	s.awaitRevision("db", 2, absent)
	s.gone("deployment/db", "configmap/web")
}

func TestAGuardNeverGoesBackBehindAFailedRevisionThatWasTrimmed(t *testing.T) {
	s := newScenario(t)
	const probe = "\nobjects:\n  - {apiVersion: v1, kind: ConfigMap, metadata: {name: probe}}"
	s.push(release("web", "config: {a: one}"+probe, "history: 2"))
	s.kedge("sync", "prod")
	s.push(release("web", "config: {a: two}"+probe+"\n  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 70000}]}}", "history: 2"))
	s.kedgeExits(1, "sync", "prod")
	s.push(release("web", "config: {a: three}"+probe+hookJob("name: migrate", "pre-upgrade", "fail", ""), "history: 2"))
	s.kedgeExits(1, "sync", "prod")
	s.gone(revisionRef("web", 2))

	s.patch("configmap/probe", "kubectl-edit", "data: {a: edited}")
	s.kedgeExits(1, "sync", "prod")
	s.has("configmap/probe", ".data.a", "")
	s.has("configmap/web", ".data.a", "two")
}

func TestAFailedJobRunsAgainOnceItIsDeleted(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", `objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: once},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "job:fail"}]}}}}]`))
	s.contains(s.kedgeExits(1, "sync", "prod"), "BackoffLimitExceeded", "hint: it won't run again by itself: delete it")
	uid := s.get("job/once", ".metadata.uid")
	s.kubectl("delete", "job/once")
	s.kedgeExits(1, "sync", "prod", "--force")
	s.lacks(s.get("job/once", ".metadata.uid"), uid, absent)
}
