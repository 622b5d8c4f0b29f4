package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"kedge/internal/testbed"
)

const leaseRef = "lease/kedge-system/kedge-$NS"

func TestStandbyTakesOverAndAPausedLeaderWritesNoMore(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1))
	leader := s.startAgent("prod", "--lease-duration=3s")
	s.awaitRecorded("web", "deployed")
	standby := s.startAgent("prod")
	s.awaitLog(standby, "standing by")
	s.equal("the standby's requests", s.requests(standby.user), "[]")

	leader.Signal(syscall.SIGSTOP)
	s.awaitLog(standby, "guarding")
	s.push(configured("web", 2))
	s.awaitRevision("web", 2, "deployed")
	before := len(s.writes(leader.user))
	leader.Signal(syscall.SIGCONT) // its watches now show a change that it would revert
	s.awaitLog(leader, "standing by")
	s.equal("the former leader's writes", s.writes(leader.user)[before:], "[]")
	s.has("configmap/web", ".data.v", "2")

	s.equal("the exit code", standby.stop(), 0)
	s.push(configured("web", 3))
	s.await("configmap/web", ".data.v", "3")
}

func TestOnOneHostALiveHolderExcludesAndADeadOneDoesNot(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1))
	args := []string{"prod", "--lease-duration=1h"}
	first := s.startAgent(args...)
	s.awaitRecorded("web", "deployed")
	second := s.restart(first, args...)
	s.awaitLog(second, "standing by")
	second.Kill()

	first.Kill()
	s.lacks(second.Log(), "guarding")
	s.patch("configmap/web", "kubectl-edit", "data: {v: edited}")
	s.restart(first, args...)
	s.await("configmap/web", ".data.v", "1")
}

func TestAKilledSyncBlocksNobodyForLong(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: hang"))
	stuck, err := testbed.Spawn(s.command(s.user, binary, "sync", "prod", "--lease-duration=2s"), t.TempDir()+"/log")
	s.check(err)
	defer stuck.Kill()
	s.await("deployment/web", ".kind", "Deployment")
	a := s.startAgent("prod")
	s.awaitLog(a, "standing by")
	stuck.Kill()
	s.push(release("web", "tag: v2"))
	s.awaitRecorded("web", "deployed")
}

func TestSyncAsksTheAgentThatHoldsTheLease(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1), configured("db", 1))
	a := s.startAgent("prod")
	s.awaitRecorded("web", "deployed")

	s.write(configured("web", 2))
	commit := s.repo.Push("Unannounced", nil)
	var outcome struct {
		Agent, Commit string
		Releases      []struct{ Release, State, Revision any }
	}
	s.kedgeJSON(&outcome, "sync", "prod")
	s.equal("the outcome", outcome, fmt.Sprintf("{%s %s [{db deployed 1} {web deployed 2}]}", s.get(leaseRef, ".spec.holderIdentity"), commit))

	s.kedge("sync", "prod/db", "--force")
	s.has("secret/sh.helm.release.v1.db.v2", ".metadata.labels.status", "deployed")
	s.has("secret/sh.helm.release.v1.web.v3", ".kind", absent)
	s.contains(s.kedgeExits(1, "sync", "prod/webb"), "did you mean web?")

	s.push(release("web", "config: ["))
	s.contains(s.kedgeExits(1, "sync", "prod"), "prod/web", "environments/prod/web/values.yaml:")
	s.equal("the command's own writes", s.writes(s.user), "[]")
	s.lacks(s.kubectl("get", "configmaps", "--namespace=kedge-system", "--selector=kedge.dev/record-of=$NS"), "request")

	a.stop()
	s.has(leaseRef, ".spec.holderIdentity", "")
}

func TestSyncForAnotherClusterIsNotTakenForDone(t *testing.T) {
	s := newScenario(t)
	s.push(environmentFile("clusters: {eu: {}, us: {}}"), configured("web", 1))
	a := s.startAgent("prod", "--cluster", "eu")
	s.awaitRecorded("web", "deployed")
	s.kedge("sync", "prod", "--cluster", "eu")
	s.contains(s.kedgeExits(1, "sync", "prod", "--cluster", "us"), "this cluster runs prod as eu, not as us")
	a.stop()
	s.contains(s.kedgeExits(1, "sync", "prod", "--cluster", "us"), "as eu, not as us; nothing was changed")
	s.contains(s.kedgeExits(0, "sync", "prod", "--cluster", "us", "--force"), "former=eu")
}

func TestSyncDoesTheWorkItselfWhenTheAgentThatItAskedDies(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1))
	a := s.startAgent("prod", "--lease-duration=3s")
	s.awaitRecorded("web", "deployed")
	s.repo.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	s.repo.Commit("Only in the work tree", configured("web", 2))

	asker, err := testbed.Spawn(s.command(s.user, binary, "sync", "prod"), t.TempDir()+"/log")
	s.check(err)
	defer asker.Kill()
	s.awaitLog(a, "sync requested")
	a.Kill()
	s.await("configmap/web", ".data.v", "2")
	s.equal("the exit code", asker.Wait(), 0)
}

func TestAWebhookThatReachesAStandbyIsPassedOn(t *testing.T) {
	s := newScenario(t)
	s.env = []string{"KEDGE_WEBHOOK_SECRET=shared-with-the-forge"}
	s.push(configured("web", 1))
	s.startAgent("prod", "--interval=1h")
	s.awaitRecorded("web", "deployed")
	address := s.freeAddress()
	s.startAgent("prod", "--listen", address)
	s.awaitPage(address+"/readyz", "ok")
	s.awaitPage(address+"/metrics", `kedge_leader{environment="prod"} 0`)

	deliver := func(secret string) int {
		mac := hmac.New(sha256.New, []byte(secret))
		_, _ = mac.Write([]byte("{}"))
		request, err := http.NewRequest(http.MethodPost, "http://"+address+"/webhook", strings.NewReader("{}"))
		s.check(err)
		request.Header.Set("X-GitHub-Event", "push")
		request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		response, err := http.DefaultClient.Do(request)
		s.check(err)
		s.check(response.Body.Close())
		return response.StatusCode
	}
	s.equal("the answer to a wrong secret", deliver("another"), http.StatusUnauthorized)
	for _, v := range []string{"2", "3"} {
		s.write(configured("web", v))
		s.repo.Push("Unannounced", nil)
		s.equal("the answer", deliver("shared-with-the-forge"), http.StatusAccepted)
		s.await("configmap/web", ".data.v", v)
	}
}
