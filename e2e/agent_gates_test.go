package e2e

import (
	"fmt"
	"testing"
	"time"
)

func TestSuspensionStopsSyncAndRepair(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1), configured("db", 1))
	a := s.startAgent("prod")
	s.awaitRecorded("db", "deployed")

	s.contains(s.kedgeExits(1, "suspend", "prod/db"), "--reason")
	s.contains(s.kedgeExits(1, "suspend", "prod/dbb", "--reason", "typo"), "did you mean db?")
	s.kedge("suspend", "prod/db", "--reason", "restoring a backup")
	s.awaitLog(a, "restoring a backup")
	a.stop()
	s.patch("configmap/db", "kubectl-edit", "data: {v: by-hand}")
	s.push(configured("web", 2), configured("db", 2))
	s.startAgent("prod")

	s.contains(s.kedge("sync", "prod"), "suspended")
	s.has("configmap/web", ".data.v", "2")
	s.has("configmap/db", ".data.v", "by-hand")
	s.contains(s.kedge("status", "prod"), "prod/db: suspended by $NS-cli: restoring a backup")
	s.contains(s.kedgeExits(1, "sync", "prod/db"), "kedge resume prod/db")
	s.contains(s.kedgeExits(1, "resume", "prod"), "--all")

	s.kedge("resume", "prod/db")
	s.await("configmap/db", ".data.v", "2")
}

func TestSuspensionEndsByItself(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1))
	a := s.startAgent("prod")
	s.awaitRecorded("web", "deployed")
	s.kedge("suspend", "prod", "--reason", "freeze")
	s.awaitLog(a, "freeze")
	s.patch("configmap/web", "kubectl-edit", "data: {v: by-hand}")
	s.contains(s.kedgeExits(1, "resume", "prod/web"), "the whole of prod")
	s.has("configmap/web", ".data.v", "by-hand")

	s.kedge("suspend", "prod", "--reason", "nearly done", "--for", "2s")
	s.await("configmap/web", ".data.v", "1")
	s.lacks(s.kedge("status", "prod"), "nearly done")
}

func TestClosedWindowHoldsCommitsButNotRepairsOrRollbacks(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1), configured("db", 1))
	a := s.startAgent("prod")
	s.awaitRecorded("web", "deployed")
	s.awaitRecorded("db", "deployed")

	s.push(environmentFile(`windows: [{deny: "* * * * *", for: 1h}]`), configured("web", 2), configured("db", 2))
	s.contains(s.kedgeExits(1, "sync", "prod"), "the sync window is closed", "Kedge-Rollback")
	s.patch("configmap/web", "kubectl-edit", "data: {v: edited}")
	s.await("configmap/web", ".data.v", "1")

	// The trailer counts although another commit follows while no agent runs.
	a.stop()
	s.pushWithMessage("Roll back\n\nKedge-Rollback: prod/web", configured("web", "safe"))
	s.push(configured("db", 3))
	s.startAgent("prod")
	s.await("configmap/web", ".data.v", "safe")

	// It does not count for a later change to the same release.
	s.push(configured("web", 4))
	s.kedgeExits(1, "sync", "prod")
	s.has("configmap/web", ".data.v", "safe")
	s.has("configmap/db", ".data.v", "1")
}

func TestHeldCommitIsDeployedWhenTheWindowOpens(t *testing.T) {
	s := newScenario(t)
	opens := time.Now().Add(6 * time.Second).UTC()
	start := opens.Add(-time.Hour)
	deny := fmt.Sprintf(`windows: [{deny: "%d %d * * *", for: %ds}]`, start.Minute(), start.Hour(), 3600+start.Second())
	s.push(environmentFile(deny), configured("web", 1))
	s.startAgent("prod", "--interval=1h")
	s.await("configmap/web", ".data.v", "1")
	if created := s.object("configmap/web").GetCreationTimestamp(); created.Unix() < opens.Unix() {
		t.Errorf("deployed at %v, before %v", created, opens)
	}
}

func TestBrakeTrailerCountsOnceAndFromAMergedBranch(t *testing.T) {
	s := newScenario(t)
	var all, none []files
	for i := range 4 {
		all, none = append(all, configured(fmt.Sprint("app", i), 1)), append(none, removed(fmt.Sprint("app", i)))
	}
	s.push(append(all, configured("web", 1))...)
	s.kedge("sync", "prod")

	s.repo.Git("checkout", "-b", "clean-up")
	s.write(none...)
	s.repo.Commit("Remove\n\nKedge-Confirm-Delete: prod", nil)
	s.repo.Git("checkout", "-")
	s.repo.Git("merge", "--no-ff", "--message=Merge", "clean-up")
	s.push(configured("web", 2))
	s.kedge("sync", "prod")
	s.has("configmap/app3", ".kind", absent)

	s.startAgent("prod")
	s.push(all...)
	s.kedge("sync", "prod")
	s.push(none...)
	s.awaitRecord("status", `"brake":`)
	s.contains(s.kedgeExits(1, "sync", "prod"), "app3", "--confirm-delete")
	s.has("configmap/app3", ".kind", "ConfigMap")
	s.kedge("sync", "prod", "--confirm-delete")
	s.has("configmap/app3", ".kind", absent)
	s.lacks(s.kedge("status", "prod"), "app3")
}

func TestServiceAccountBoundsWhatAnEnvironmentCanDo(t *testing.T) {
	s := newScenario(t)
	s.kubectl("create", "namespace", "$NS")
	s.kubectl("create", "role", "tenant", "--verb=*", "--resource=configmaps,secrets")
	s.kubectl("create", "rolebinding", "tenant", "--role=tenant", "--serviceaccount=$NS:tenant")
	s.push(configured("web", 1),
		release("greedy", "objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: extra}}]"),
		release("curious", `objects: ['{{ lookup "v1" "Secret" "kube-system" "any" | toYaml }}']`))
	s.contains(s.kedgeExits(1, "run", "prod", "--service-account", "pord=$NS/tenant"), `"pord" is not one of prod`)

	a := s.startAgent("prod", "--service-account", "prod=$NS/tenant", "--namespaces", "$NS")
	s.awaitRecorded("web", "deployed")
	s.awaitRecorded("greedy", "failed")
	s.awaitRecorded("curious", "failed")
	s.contains(s.kedge("status", "prod/curious"), "forbidden")
	s.has("serviceaccount/extra", ".kind", absent)
	s.patch("configmap/web", "kubectl-edit", "data: {v: edited}")
	s.await("configmap/web", ".data.v", "1")
	for _, request := range s.requests(a.user) {
		own := request.Object.Namespace == "kedge-system" || request.Object.Resource == "events" || request.Verb == "create" && request.Object.Resource == "namespaces"
		if !own && request.Impersonated.Username != s.expand("system:serviceaccount:$NS:tenant") {
			t.Errorf("%s was sent with the agent's own rights", request)
		}
	}
}
