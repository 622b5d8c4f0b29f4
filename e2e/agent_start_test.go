package e2e

import (
	"net/http"
	"strings"
	"testing"

	"kedge/internal/testbed/gittest"
)

func TestAgentGuardsWithoutGitAfterARestart(t *testing.T) {
	for name, row := range map[string]struct {
		fault   func(s *scenario)
		problem string
	}{
		"Git fails": {problem: `"fetch":`, fault: func(s *scenario) {
			s.repo.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
		}},
		"Git hangs": {fault: func(s *scenario) {
			s.repo.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
		}},
		"environment.yaml is broken": {problem: "environment.yaml", fault: func(s *scenario) { s.push(environmentFile("vars: [")) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.push(configured("web", 1))
			first := s.startAgent("prod")
			s.awaitRecorded("web", "deployed")
			first.stop()

			row.fault(s)
			s.patch("configmap/web", "kubectl-edit", "data: {v: edited}")
			second := s.startAgent("prod")
			s.await("configmap/web", ".data.v", "1")
			s.awaitRecord("status", row.problem)
			if row.problem == "" {
				s.equal("the exit code", second.stop(), 0)
				return
			}
			s.repo.Intercept(nil)
			s.push(environmentFile(), configured("web", 2))
			s.await("configmap/web", ".data.v", "2")
			s.awaitLog(second, "recovered")
		})
	}
}

func TestRestartRewritesNoRecordAndRestCostsNoRequest(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1), release("broken", "config: ["), configured("loose", 1, "drift: {mode: report}"))
	first := s.startAgent("prod")
	s.awaitRecorded("web", "deployed")
	s.awaitRecorded("broken", "failed")
	s.awaitRecorded("loose", "deployed")
	s.patch("configmap/loose", "kubectl-edit", "data: {v: edited}")
	s.awaitRecord("drift", "edited")
	first.stop()

	address := s.freeAddress()
	second := s.startAgent("prod", "--interval=100ms", "--listen", address)
	s.awaitPage(address+"/metrics", `kedge_drift_open{environment="prod"} 1`)
	polls := func() {
		seen := make(chan struct{}, 1000)
		s.repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			git.ServeHTTP(w, r)
			seen <- struct{}{}
		})
		defer s.repo.Intercept(nil)
		for range 15 {
			<-seen
		}
	}
	polls()
	before := len(s.requests(second.user))
	polls()
	s.equal("the requests at rest", s.requests(second.user)[before:], "[]")
	second.stop()
	for _, request := range s.requests(second.user) {
		if request.Writes() {
			t.Errorf("the restart sent %s", request)
		}
	}
}

func TestAChangedIDTouchesNothingOfTheFormer(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1), configured("db", 1))
	a := s.startAgent("prod")
	s.awaitRecorded("web", "deployed")
	s.awaitRecorded("db", "deployed")

	s.push(files{"environments/prod/environment.yaml": "id: $NS-typo\nnamespace: $NS\n"}, configured("web", 2), removed("db"))
	s.awaitLog(a, "the id has changed")
	s.contains(s.kedgeExits(1, "sync", "prod"), "prod/web", "$NS")
	s.has("configmap/web", ".data.v", "1")
	s.has("configmap/db", ".data.v", "1")

	s.push(environmentFile(), configured("db", 1))
	s.await("configmap/web", ".data.v", "2")
}

func TestACopiedEnvironmentCannotUseTheSameID(t *testing.T) {
	s := newScenario(t)
	s.push(configured("web", 1), files{
		"environments/copy/environment.yaml": "id: $NS\nnamespace: $NS\n",
		"environments/copy/api/release.yaml": "chart: {path: /charts/app}\n",
	})
	s.kedge("sync", "prod")
	s.contains(s.kedgeExits(1, "sync", "copy"), "the id $NS belongs to environment prod")
	a := s.startAgent("prod")
	s.awaitLog(a, "guarding")
	s.contains(s.kedgeExits(1, "sync", "copy"), "the id $NS belongs to environment prod")
	s.has("configmap/web", ".data.v", "1")
	a.stop()

	// Without the other folder it is a rename.
	s.repo.Git("mv", "environments/prod/web", "environments/copy/web")
	s.push(files{"environments/prod": gittest.Deleted})
	s.kedge("sync", "copy")
	s.has("secret/sh.helm.release.v1.web.v1", ".metadata.labels.status", "deployed")
}

func TestOneAgentRunsSeveralEnvironments(t *testing.T) {
	s := newScenario(t)
	second := "environments/" + s.ns
	s.push(configured("web", 1), files{second + "/environment.yaml": "id: $NS-2\nnamespace: $NS\n", second + "/api/release.yaml": "chart: {path: /charts/app}\n"})
	address := s.freeAddress()
	s.startAgent("prod", "$NS", "--listen", address)
	s.awaitPage(address+"/metrics", `kedge_release_state{environment="prod",release="web",state="deployed"} 1`)
	s.awaitPage(address+"/metrics", `kedge_release_state{environment="$NS",release="api",state="deployed"} 1`)
	s.awaitPage(address+"/healthz", "ok")

	// Outside the repository, the cluster alone tells the id.
	elsewhere := func(args ...string) string {
		cmd := s.command(s.user, binary, args...)
		cmd.Dir = t.TempDir()
		return s.expect(0, cmd).stdout
	}
	s.contains(elsewhere("sync", "$NS"), "$NS/api", "deployed")
	s.contains(strings.Join(strings.Fields(elsewhere("status", "$NS")), " "), "id $NS-2, agent ", "$NS/api deployed 1")
}

func TestStatusShowsCauseAndWhatAPinHoldsBack(t *testing.T) {
	s := newScenario(t)
	pinned := s.push(files{"base/web/values.yaml": "config: {v: old}\n"})
	s.push(release("web", "", "pin: "+pinned), release("broken", "config: ["), files{"base/web/values.yaml": "config: {v: new}\n"})
	s.contains(s.kedge("status", "prod"), "never synced", "pending")
	s.kedgeExits(1, "sync", "prod")
	s.contains(s.kedge("status"), "no agent is running", "sha256:", "prod/broken: [values] environments/prod/broken/values.yaml:", "holds back base/web/values.yaml")
	s.lacks(s.kedge("status", "prod/web"), "broken")
	s.contains(s.kedgeExits(1, "status", "prod/webb"), "did you mean web?")
}
