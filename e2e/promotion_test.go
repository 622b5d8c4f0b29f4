package e2e

import (
	"net/http"
	"strings"
	"testing"
)

const (
	stagingVersion = "environments/staging/web/version.yaml"
	prodVersion    = "environments/prod/web/version.yaml"
	image          = ".spec.template.spec.containers[0].image"
	stagingWeb     = "deployment/$NS/staging-web"
)

// twoStages is web at v1 in staging and in prod.
func twoStages() files {
	return files{
		"environments/staging/environment.yaml": "id: $NS-staging\nnamespace: $NS\n",
		"environments/staging/web/release.yaml": "chart: {path: /charts/app}\nname: staging-web\n",
		stagingVersion:                          "tag: v1\n",
		"environments/prod/environment.yaml":    "id: $NS\nnamespace: $NS\npromoteFrom: staging\n",
		"environments/prod/web/release.yaml":    "chart: {path: /charts/app}\nonFailure: revert\n",
		"environments/prod/web/values.yaml":     "objects:\n- |\n  " + prodMigration,
		prodVersion:                             "tag: v1 # what prod runs\n",
	}
}

// prodMigration is a hook that only prod has, and that fails for v2.
const prodMigration = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: post-upgrade}}, spec: {backoffLimit: 0,
    template: {spec: {restartPolicy: Never, containers: [{name: job, image: "app:{{ if eq .Values.tag "v2" }}fail{{ else }}ok{{ end }}"}]}}}}
`

func TestPullRequestsPromoteAndARevertHealsInGitea(t *testing.T) {
	s := newScenario(t)
	g := s.startGitea()
	s.push(twoStages())
	listen := s.freeAddress()
	g.call("POST", "/repos/shop/deploy/hooks", `{"type": "gitea", "active": true, "events": ["push"],
		"config": {"url": "http://`+listen+`/webhook", "content_type": "json", "secret": "s3cret"}}`, nil)
	g.call("POST", "/repos/shop/deploy/branch_protections", `{"rule_name": "main", "enable_push": false}`, nil)

	// The agent has no git program, and hears of commits by webhook alone. The user has only a credential helper.
	s.env = []string{"KEDGE_GIT_TOKEN=" + g.token, "KEDGE_WEBHOOK_SECRET=s3cret", "PATH="}
	run := []string{"staging", "prod", "--repo", g.repo, "--listen", listen, "--interval", "1h", "--commit-statuses"}
	agentEnv, a := s.env, s.startAgent(run...)
	s.env = nil
	s.awaitRevision("web", 1, "deployed")

	s.repo.Git("switch", "--quiet", "--create", "bump")
	s.repo.Push("Bump staging", files{stagingVersion: "tag: v2\n"})
	s.repo.Git("switch", "--quiet", "main")
	g.call("POST", "/repos/shop/deploy/pulls", `{"title": "Bump staging", "head": "bump", "base": "main"}`, nil)
	g.merge(1, "merge")
	s.await(stagingWeb, image, "app:v2")
	head := s.repo.Git("rev-parse", "HEAD")
	s.eventually("staging's commit status", func() bool { return g.status(head, "kedge/staging") == "success" })

	s.contains(s.kedgeExits(1, "promote", "staging", "prod", "--push"), "protected", "--pr")
	s.contains(s.kedge("promote", "staging", "prod", "--pr"), "Opened pull request "+g.site+"/shop/deploy/pulls/2")
	s.contains(g.pulls("open")[0].Body, "tag: v1 -> v2")
	g.merge(2, "squash")
	promoted := s.repo.Git("rev-parse", "HEAD")
	s.awaitRevision("web", 2, "failed")
	s.awaitRevision("web", 3, "deployed")
	s.has("deployment/web", image, "app:v1")
	s.eventually("prod's commit status", func() bool { return g.status(promoted, "kedge/prod") == "failure" })

	// The branch is protected, so the revert is a pull request, and a restart opens no second one.
	s.awaitLog(a, "proposed a revert")
	a.stop()
	s.env = agentEnv
	s.awaitLog(s.startAgent(run...), "the revert has a pull request already")
	s.env = nil
	reverts := g.pulls("open")
	s.equal("open pull requests", len(reverts), 1)
	s.contains(reverts[0].Title, "Roll back prod/web")
	g.merge(reverts[0].Number, "merge")
	s.equal(prodVersion, s.repo.Read(prodVersion), "tag: v1 # what prod runs\n")
	healed := s.repo.Git("rev-parse", "HEAD")
	s.eventually("prod is healed", func() bool { return g.status(healed, "kedge/prod") == "success" })
	s.has("deployment/web", image, "app:v1")
	s.contains(s.kedgeExits(1, "promote", "staging", "prod", "--pr"), "rolled back")

	// A promotion that is made again updates its pull request, from a folder or from the URL.
	s.env = []string{"KEDGE_GIT_TOKEN=" + g.token, "GIT_AUTHOR_NAME=CI", "GIT_COMMITTER_NAME=CI", "EMAIL=ci@example.com"}
	g.call("DELETE", "/repos/shop/deploy/branch_protections/main", "", nil)
	s.push(files{stagingVersion: "tag: v3\nextra: true\n"})
	s.contains(s.kedge("promote", "staging", "prod", "--pr"), "Opened")
	s.push(files{stagingVersion: "tag: v4\n"})
	s.contains(s.kedge("promote", "staging", "prod", "--pr", "--repo", g.repo), "Updated")
	s.contains(s.kedge("promote", "staging", "prod", "--pr"), "Updated")
	open := g.pulls("open")
	s.equal("open pull requests", len(open), 1)
	s.contains(open[0].Body, "tag: v1 -> v4")

	// What a person has added to it is never undone.
	s.repo.Git("fetch", "--quiet", "origin", open[0].Head.Ref)
	s.repo.Git("switch", "--quiet", "--create", open[0].Head.Ref, "FETCH_HEAD")
	s.repo.Push("Add a note", files{"NOTES.md": "v4 needs care"})
	s.repo.Git("switch", "--quiet", "main")
	s.contains(s.kedgeExits(1, "promote", "staging", "prod", "--pr"), "which an update would undo")
	g.merge(open[0].Number, "rebase")
	s.equal(prodVersion, s.repo.Read(prodVersion), "tag: v4 # what prod runs\n")
	s.await("deployment/web", image, "app:v4")
}

func TestTheAgentRevertsOnceItMayPush(t *testing.T) {
	s := newScenario(t)
	s.push(twoStages())
	a := s.startAgent("prod")
	s.awaitRevision("web", 1, "deployed")
	bad := s.repo.Push("Bump", files{prodVersion: "tag: v2\n"})
	s.repo.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.Contains(r.RequestURI, "receive-pack") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		git.ServeHTTP(w, r)
	})
	a.hup()
	s.awaitLog(a, "acting as onFailure: restore")
	s.has("deployment/web", image, "app:v1")

	a.stop()
	s.repo.Intercept(nil)
	s.awaitLog(s.startAgent("prod"), "reverted")
	s.repo.Pull()
	s.equal("the commits since the bad one", s.repo.Git("log", "--format=%an %(trailers:separator=)", bad+".."), "kedge Kedge-Rollback: prod/web")
	s.kedge("sync", "prod")
}

func TestPromotionWaitsForTheSourceToBeWell(t *testing.T) {
	s := newScenario(t)
	context := strings.TrimSpace(s.expect(0, s.command(s.user, s.tool("kubectl").Path, "config", "current-context")).stdout)
	promote := []string{"promote", "staging", "prod", "--from-context", context}
	s.push(twoStages(), files{stagingVersion: "tag: v3\n"})
	s.contains(s.kedgeExits(1, promote...), "not deployed in this cluster")
	s.kedge("sync", "staging")
	s.push(files{stagingVersion: "tag: v4\n"})
	s.contains(s.kedgeExits(1, promote...), "these inputs are not deployed")
	s.kedge("sync", "staging")

	s.patch("configmap/staging-web", "kubectl-edit", "data: {by: hand}")
	s.contains(s.kedgeExits(1, promote...), "it has drift")
	s.kedge("sync", "staging")

	s.push(files{stagingVersion: "tag: hang\n", "environments/staging/web/release.yaml": "chart: {path: /charts/app}\nname: staging-web\nwait: false\n"})
	s.kedge("sync", "staging")
	s.contains(s.kedgeExits(1, promote...), "not healthy")

	s.push(files{stagingVersion: "tag: v5\n", "environments/staging/web/release.yaml": twoStages()["environments/staging/web/release.yaml"]})
	s.kedge("sync", "staging")
	s.push(files{stagingVersion: "tag: v5 # only a comment is newer\n"})
	s.contains(s.kedge(promote...), "tag: v1 -> v5")
}

func TestRollbackToARevision(t *testing.T) {
	s := newScenario(t)
	for _, value := range []string{"a", "b", "c"} {
		s.push(release("web", "config: {k: "+value+"}"))
		s.kedge("sync", "prod")
	}
	s.contains(s.kedgeExits(1, "rollback", "prod/web", "--to", "9"), "no revision 9")
	s.kedge("rollback", "prod/web", "--to", "1", "--push")
	s.kedge("sync", "prod", "--repo", s.repo.URL)
	s.awaitRevision("web", 4, "deployed")
	s.has("configmap/web", ".data.k", "a")
}
