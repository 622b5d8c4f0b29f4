package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachChangeOfStateIsToldOnce(t *testing.T) {
	s := newScenario(t)
	box, address := s.newInbox(), s.freeAddress()
	args := []string{"prod", "--notify-webhook", box.URL + "/json", "--notify-slack", box.URL + "/slack", "--listen", address}
	s.push(configured("web", 1), release("db", "config: ["))
	first := s.startAgent(args...)
	s.awaitMessage(box, "/slack", "prod/db failed", "values.yaml")
	s.awaitMessage(box, "/slack", "prod/web deployed")
	s.contains(s.awaitPage(address+"/metrics", `kedge_syncs_total{environment="prod",result="success"} 1`),
		`kedge_syncs_total{environment="prod",result="failure"} 1`, `kedge_commit_to_ready_seconds_count{environment="prod"} 1`)
	first.stop()
	s.contains(s.kubectl("get", "events"), "Deployed", "secret/sh.helm.release.v1.web.v1")

	s.startAgent(args...)
	s.push(configured("web", 2))
	s.awaitMessage(box, "/json", `"release":"web"`, `"revision":2`)
	s.kedgeExits(1, "sync", "prod/db", "--force")
	s.push(configured("db", 1))
	s.awaitMessage(box, "/json", `"release":"db"`, `"state":"deployed"`)
	s.equal("the messages about db", len(box.matching("/json", `"release":"db"`)), 2)
	s.equal("the messages about web", len(box.matching("/json", `"release":"web"`)), 2)
}

func TestReportHoldsRepairsFromBeforeARestartAndMakesUpAMissedRunOnce(t *testing.T) {
	s := newScenario(t)
	box, dir := s.newInbox(), t.TempDir()
	args := []string{"prod", "--report-webhook", box.URL + "/json", "--report-slack", box.URL + "/slack", "--report-dir", dir}
	s.push(environmentFile(`drift: {schedule: "@every 24h"}`), configured("web", 1), configured("loose", 1, "drift: {mode: report}"), configured("db", 1))
	first := s.startAgent(args...)
	s.awaitRecorded("web", "deployed")
	s.awaitRecorded("loose", "deployed")
	s.kedge("suspend", "prod/db", "--reason", "restoring")
	s.patch("configmap/web", "kubectl-edit", "data: {v: undone}")
	s.patch("configmap/loose", "kubectl-patch", "data: {v: stays}")
	s.awaitRecord("drift", "undone")
	s.eventually("the repair is an event", func() bool { return strings.Contains(s.kubectl("describe", "configmap/web"), "DriftReverted") })
	s.contains(s.kubectl("events", "--for", "configmap/web"), "DriftReverted")
	first.Kill()

	// Many days pass.
	const ref = "configmap/kedge-system/kedge-drift.$NS"
	record, _, _ := strings.Cut(s.get(ref, `.data.record\.json`), `"due":`)
	s.patch(ref, "test", `data: {record.json: '`+record+`"due":"2020-01-01T00:00:00Z"}'}`)
	second := s.restart(first, args...)
	s.awaitMessage(box, "/json", `"totals":{"conflicts":0,"open":1,"repaired":1,"suspended":1}`, "undone", "stays", "restoring")
	s.awaitMessage(box, "/slack", "Drift report for prod", "by kubectl-edit")
	s.awaitRecord("report", "undone")
	s.awaitLog(second, "drift report")
	s.kedge("sync", "prod")
	second.stop()
	s.equal("the number of reports", len(box.matching("/json")), 1)
	saved, err := filepath.Glob(dir + "/*.md")
	s.check(err)
	s.equal("the number of saved reports", len(saved), 1)
	text, err := os.ReadFile(saved[0])
	s.check(err)
	s.contains(string(text), "## Repaired", "## Open drift", "## Suspended")

	s.push(environmentFile(`drift: {schedule: "@every 1s"}`))
	s.startAgent(args...)
	s.awaitMessage(box, "/json", `"open":1,"repaired":0`)
}
