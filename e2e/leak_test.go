package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/testbed/gittest"
)

// leakFaults gives, for each fault of the chart testdata/leaky, what must stay readable of its message.
var leakFaults = map[string]string{
	"schema": "schema", "required": "faults.yaml", "fail": "faults.yaml", "function": "semver", "yaml": "YAML", "shape": "faults.yaml",
	"invalid": "Invalid value", "type": "expected string", "field": "field not declared", "hook": "the end", "readiness": "ImagePullBackOff",
}

func TestNoSecretLeaksAnywhere(t *testing.T) {
	p := newPlot(newScenario(t))
	box, address, reports, cache := p.newInbox(), p.freeAddress(), t.TempDir(), t.TempDir()
	args := []string{
		"prod", "--log-level", "debug", "--listen", address, "--cache-dir", cache, "--report-dir", reports,
		"--notify-webhook", box.URL + "/json", "--notify-slack", box.URL + "/slack",
		"--commit-statuses", "--forge", "gitea", "--forge-url", box.URL,
	}
	p.env = append(p.env, "KEDGE_FORGE_TOKEN="+p.word("forge token", 20))
	p.plantReleases()
	first := p.startAgent(args...)
	p.failInEveryWay()
	p.driftInEveryWay("before")
	p.search("metrics", p.awaitPage(address+"/metrics", "kedge_drift_repairs_total"))
	p.searchCluster()
	first.stop()

	// The second agent has never decrypted the secrets that were rotated or dropped.
	second := p.restart(first, append(args, "--log-format", "json")...)
	p.driftInEveryWay("after")
	p.awaitMessage(box, "/json", `"type":"report"`, "by-hand-after")
	p.runEveryCommand()
	p.browseEveryPage()
	p.search("metrics", p.awaitPage(address+"/metrics", "kedge_drift_repairs_total"))
	p.searchCluster()
	second.stop()
	p.runWithoutAnAgent()

	p.searchCluster()
	p.contains(p.search("notifications", strings.Join(box.matching(), "\n")), "/slack", "/statuses/", "***")
	p.search("the first agent's log", first.Log())
	p.search("the second agent's log", second.Log())
	p.contains(p.search("the commits", p.repo.Git("log", "--all", "--patch")), "Kedge-Rollback: prod/reverted")
	for _, dir := range []string{reports, cache, p.repo.Dir} {
		if p.searchFolder(dir) == 0 {
			t.Errorf("%s is empty", dir)
		}
	}
	p.searchFolder(first.user.Home)
	p.searchFolder(p.user.Home)
}

const reportOnly = "drift: {mode: report}"

func (p *plot) plantReleases() {
	sets := []files{
		environmentFile(`drift: {schedule: "@every 2s"}`, "promoteFrom: staging"),
		p.leaky("repaired", "repaired 1", "fault: pods"), p.leaky("reported", "reported 1", "fault: pods", reportOnly),
		p.leaky("dropped", "dropped", "", reportOnly), p.leaky("conflict", "conflict 1", ""), p.leaky("removed", "removed", ""),
		p.leaky("immutable", "immutable", "fault: selector"), p.leaky("reverted", "reverted", "", "onFailure: revert"),
		p.plainManifests("manifests 1"),
	}
	for fault := range leakFaults {
		sets = append(sets, p.leaky(fault, fault, "fault: "+fault, map[bool]string{true: "timeout: 3s"}[fault == "readiness"]))
	}
	p.push(sets...)
}

func (p *plot) plainManifests(seed string) files {
	data := p.planted(seed)
	data["number"] = fmt.Sprintf("%.0f", data["number"])
	object := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "plain"}, "data": data}
	return files{
		"environments/prod/manifests/release.yaml":         "manifests: ./objects\n" + reportOnly + "\n",
		"environments/prod/manifests/objects/objects.yaml": p.encrypt(object),
	}
}

func (p *plot) failInEveryWay() {
	for _, name := range []string{"repaired", "reported", "dropped", "conflict", "removed", "immutable", "reverted", "manifests"} {
		p.awaitRevision(name, 1, "deployed")
	}
	p.has("configmap/repaired", ".data.long", p.planted("repaired 1")["long"].(string))
	p.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: conflict}, data: {long: other}}`,
		"--server-side", "--force-conflicts", "--field-manager", "operator")
	p.push(
		p.leaky("repaired", "repaired 2", "fault: pods"), p.leaky("reported", "reported 2", "fault: pods", reportOnly),
		p.leaky("conflict", "conflict 2", ""), p.plainManifests("manifests 2"), removed("removed"),
		files{
			"environments/prod/dropped/values.yaml":   "spread: false\n",
			"environments/prod/dropped/secrets.yaml":  gittest.Deleted,
			"environments/prod/immutable/values.yaml": "fault: immutable\n",
			"environments/prod/reverted/values.yaml":  "fault: hook\n",
		})
	for _, name := range []string{"repaired", "reported", "dropped", "manifests"} {
		p.awaitRevision(name, 2, "deployed")
	}
	for fault := range leakFaults {
		p.awaitRecorded(fault, "failed")
	}
	p.awaitRecord("releases-0", "is immutable")
	p.awaitRecord("releases-0", "conflict over")
	p.awaitLog(p.agents[0], "msg=reverted")
	p.repo.Pull()
}

// driftInEveryWay puts old secrets back, sets new ones by hand, and moves secrets to fields that held none.
func (p *plot) driftInEveryWay(round string) {
	edit := func(ref string, data map[string]any) {
		change, err := json.Marshal(map[string]any{"data": data})
		p.check(err)
		p.patch(ref, "kubectl-edit", string(change))
	}
	for name, seed := range map[string]string{"repaired": "repaired 1", "reported": "reported 1", "dropped": "dropped", "plain": "manifests 1"} {
		old := p.planted(seed)
		data := map[string]any{"long": old["long"], "plain": old["lines"], round: old["quoted"], "short": nil, "note": "by-hand-" + round}
		if name != "dropped" { // which has no field left that tells of a secret
			data["word"] = p.word("typed "+round+name, 16)
		}
		edit("configmap/"+name, data)
	}
	for _, name := range []string{"repaired", "reported"} {
		p.patch("configmap/"+name+"-"+p.planted(name + " 2")["word"].(string), "kubectl-edit", "data: {plain: named-"+round+"}")
		p.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {long: %s, added: %s}}`,
			name, p.word("typed into a Secret "+round, 16), p.word("added to a Secret "+round, 16)))
		p.kubectl("rollout", "undo", "deployment/"+name)
	}
	p.await("configmap/repaired", ".data.plain", "public")
	p.awaitRecord("drift", "named-"+round)
	p.awaitRecord("drift", `"release":"repaired","object":{"group":"apps"`)
}

func (p *plot) runEveryCommand() {
	var status struct {
		Releases []struct{ Release, Message string }
	}
	p.kedgeJSON(&status, "status", "prod")
	for _, release := range status.Releases {
		if !strings.Contains(release.Message, leakFaults[release.Release]) {
			p.Errorf("%s fails with %q, which lacks %q", release.Release, release.Message, leakFaults[release.Release])
		}
	}
	p.contains(p.run(withoutKey, 0, "status prod", "json"), "***", "kept ConfigMap")
	p.run(withoutKey, 0, "status --matrix", "json")
	p.contains(p.run(withoutKey, 0, "history prod", "json"), "***")
	p.contains(p.run(withoutKey, 1, "drift prod", "json", "markdown"), "***", "by-hand-after", "ConfigMap $NS/plain", "prod/dropped")
	p.run(withoutKey, 1, "drift prod --last", "json", "markdown")
	p.contains(p.run(withKey, 2, "diff prod", "json", "markdown"), "***", "immutable")
	p.run(withoutKey, 2, "diff prod")
	p.run(withKey, 1, "diff prod/repaired --base HEAD~2", "json", "markdown")
	p.run(withKey, 1, "check", "json")
	p.run(withKey, 0, "render prod/repaired", "json")
	p.run(withKey, 0, "values prod/repaired --explain", "json")
	p.run(withoutKey, 0, "suspend prod/repaired --reason testing")
	p.run(withoutKey, 0, "resume prod/repaired")
	p.run(withoutKey, 1, "sync prod/hook --force")
	p.run(withKey, 0, "install prod --print --without-secrets --repo https://git.example.com/deploy.git", "json")
}

func (p *plot) browseEveryPage() {
	address := p.startUI()
	pages := []string{"overview?"}
	for _, name := range []string{"repaired", "dropped", "manifests", "reverted"} {
		pages = append(pages, "history?name="+name, "diff?revision=1&name="+name, "diff?revision=2&name="+name)
	}
	for _, page := range pages {
		status, body := p.request(http.MethodGet, address+"api/"+page+"&namespace=$NS", "")
		p.equal("the status of "+page, status, http.StatusOK)
		p.search("the page "+page, body)
	}
}

// runWithoutAnAgent has the commands that write: sync does the work itself.
func (p *plot) runWithoutAnAgent() {
	p.contains(p.run(withKey, 1, "sync prod"), "***")
	p.contains(p.run(withoutKey, 1, "sync prod -o json"), "secrets.yaml")
	p.run(withKey, 0, "rollback prod/dropped --secrets")
	p.run(withKey, 0, "pin prod/repaired --commit")
	p.run(withKey, 0, "unpin prod/repaired --commit")
	p.write(files{
		"environments/staging/environment.yaml":      "id: $NS-staging\n",
		"environments/staging/repaired/release.yaml": "chart: {path: /charts/leaky}\n",
		"environments/staging/repaired/version.yaml": "tag: v2\n",
		"environments/staging/repaired/secrets.yaml": p.encrypt(map[string]any{"planted": p.planted("staging")}),
	})
	p.repo.Commit("Add staging", nil)
	p.run(withKey, 0, "promote staging prod repaired")
	p.run(withoutKey, 0, "disown prod/reported")
	values, err := json.Marshal(p.planted("imported"))
	p.check(err)
	p.helm("install", "imported", "charts/app", "--set-json", "secret="+string(values))
	p.run(withoutKey, 0, "import copy -n $NS --dry-run --sops-age "+p.recipient, "json")
	p.contains(p.run(withoutKey, 0, "import copy -n $NS --sops-age "+p.recipient), "copy/imported")
}

// searchCluster reads all that kedge writes outside a release's objects and a revision's payload.
func (p *plot) searchCluster() {
	secrets, err := clientset.CoreV1().Secrets(p.ns).List(p.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	p.check(err)
	for _, secret := range secrets.Items {
		p.search("the metadata of "+secret.Name, secret.ObjectMeta.String())
	}
	records, err := clientset.CoreV1().ConfigMaps("kedge-system").List(p.Context(), metav1.ListOptions{LabelSelector: "kedge.dev/record-of=" + p.ns})
	p.check(err)
	for _, record := range records.Items {
		p.search("the record "+record.Name, record.String())
	}
	events, err := clientset.CoreV1().Events("").List(p.Context(), metav1.ListOptions{FieldSelector: "source=kedge"})
	p.check(err)
	for _, event := range events.Items {
		if text := event.String(); strings.Contains(text, p.ns) {
			p.search("an event", text)
		}
	}
	if len(secrets.Items) == 0 || len(records.Items) == 0 {
		p.Fatal("there are no revisions or records to search")
	}
}
