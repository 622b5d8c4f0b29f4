package e2e

import (
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"

	"kedge/internal/secrets"
	"kedge/internal/testbed/tools"
)

// ownChart is a release with a chart of one template.
func ownChart(name, template string) files {
	return files{
		"environments/prod/" + name + "/release.yaml": "chart: {path: /charts/" + name + "}\n",
		"charts/" + name + "/Chart.yaml":              "{apiVersion: v2, name: own, version: 1.0.0}",
		"charts/" + name + "/templates/a.yaml":        template,
	}
}

func (s *scenario) encryptedConfig(value string, recipients ...string) string {
	encrypted, err := secrets.Encrypt(map[string]any{"config": map[string]any{"a": value, "b": value}}, recipients)
	s.check(err)
	return string(encrypted)
}

func TestBadInputFailsOnlyItsRelease(t *testing.T) {
	s := newScenario(t)
	recipient := s.withAgeKey()
	stranger, err := age.GenerateHybridIdentity()
	s.check(err)
	sops := s.encryptedConfig("hunter2", recipient)
	_, ciphertext, _ := strings.Cut(strings.Split(sops, "\n")[1], ": ")
	aliases := "a0: &a0 [x, x]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	file := func(name, file, content string) files {
		return files{"environments/prod/" + name + "/" + file: content}
	}
	cases := map[string]struct {
		change files
		want   string
	}{
		"recursion": {ownChart("recursion", `{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`), "recurses without end"},
		"memory":    {ownChart("memory", `{{ repeat 2000000000 "x" }}`), "256 MiB of memory"},
		"env":       {ownChart("env", `{{ env "SOPS_AGE_KEY" }}`), `a.yaml:1: function "env" not defined`},
		"encoded": {
			ownChart("encoded", `{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: {{ b64enc "user:`+ciphertext+`" }}}}`),
			"text that sops encrypted",
		},
		"aliases":  {file("aliases", "values.yaml", aliases), "aliases expanded"},
		"nesting":  {file("nesting", "values.yaml", "a: "+strings.Repeat("[", 200)+strings.Repeat("]", 200)), "100 levels"},
		"tab":      {file("tab", "values.yaml", "config: {}\nsecret:\n \ta: b\n"), "values.yaml:3"},
		"outside":  {file("outside", "release.yaml", "chart: {path: ../../../../app}"), "leaves the repository"},
		"tampered": {file("tampered", "secrets.yaml", strings.Replace(sops, "    a: "+ciphertext+"\n", "", 1)), "MAC"},
		"stranger": {file("stranger", "secrets.yaml", s.encryptedConfig("hunter2", stranger.Recipient().String())), "secrets.yaml: no key decrypts"},
	}
	before, after := []files{configured("good", 1)}, []files{configured("good", 2)}
	for name, c := range cases {
		before, after = append(before, configured(name, 1)), append(after, c.change)
	}
	s.push(before...)
	s.awaitLog(s.startAgent("prod"), "guarding")
	s.kedge("sync", "prod")

	s.push(after...)
	s.await("configmap/good", ".data.v", "2")
	for name := range cases {
		s.awaitRecorded(name, "failed")
	}
	status := s.kedge("status", "prod")
	for name, c := range cases {
		s.contains(status, c.want)
		s.gone(revisionRef(name, 2))
		s.patch("configmap/"+name, "kubectl-edit", "data: {v: drifted}")
		s.await("configmap/"+name, ".data.v", "1")
	}
}

func TestAnEndlessChartHoldsUpNoOtherRelease(t *testing.T) {
	s := newScenario(t)
	s.push(configured("good", 1))
	agent := s.startAgent("prod", "--render-time", "1h", "--render-workers", "1", "--log-level", "debug")
	s.awaitRecorded("good", "deployed")

	const releases = 30 // more than the engine works on at once
	endless := ownChart("endless", `{{ range 1000000000000 }}{{ end }}`)
	for i := range releases {
		endless[fmt.Sprintf("environments/prod/endless-%d/release.yaml", i)] = "chart: {path: /charts/endless}\n"
	}
	s.push(endless)
	s.eventually("all of its releases render", func() bool { return strings.Count(agent.Log(), "message=rendering") > releases })
	s.push(configured("good", 2))
	s.await("configmap/good", ".data.v", "2")
	s.patch("configmap/good", "kubectl-edit", "data: {v: drifted}")
	s.await("configmap/good", ".data.v", "2")

	// A fix doesn't wait for the renders that it overtakes.
	s.push(files{"charts/endless/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}}"})
	s.awaitRevision("endless", 1, "deployed")
	s.kedge("sync", "prod")
}

func TestUpdatingKeysWritesNothingAndAMissingKeyChangesNothing(t *testing.T) {
	const path = "environments/prod/web/secrets.yaml"
	s := newScenario(t)
	recipient := s.withAgeKey()
	colleague, err := age.GenerateHybridIdentity()
	s.check(err)
	updateKeys := func(recipients ...string) {
		s.write(files{".sops.yaml": fmt.Sprintf("creation_rules: [{age: %q}]\n", strings.Join(recipients, ","))})
		s.expect(0, s.command(s.user, tools.Must(s, "sops"), "updatekeys", "--yes", path))
		s.contains(s.repo.Read(path), recipients...)
	}
	generated := `objects: ["{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: x{{ randAlphaNum 20 }}}}"]`
	s.push(release("web", generated), files{path: s.encryptedConfig("hunter2", recipient)})
	agent := s.startAgent("prod", "--log-level", "debug")
	s.awaitRecorded("web", "deployed")
	password := s.get("secret/web", ".data.password")

	updateKeys(recipient, colleague.Recipient().String())
	s.awaitRecord("status", s.push())
	s.kedge("sync", "prod")

	updateKeys(colleague.Recipient().String())
	s.push(configured("other", 1))
	s.contains(s.kedgeExits(1, "sync", "prod"), path, "no key decrypts", colleague.Recipient().String())
	s.has("configmap/other", ".data.v", "1")

	s.has("configmap/web", ".data.a", "hunter2")
	s.has("secret/web", ".data.password", password)
	s.gone(revisionRef("web", 2))
	s.equal("renders of web", strings.Count(agent.Log(), "release=prod/web message=rendering"), 1)
	writes := 0
	for _, request := range s.writes(agent.user) {
		if request.Object.Name == "web" {
			writes++
		}
	}
	s.equal("writes of web's two objects", writes, 2)
}
