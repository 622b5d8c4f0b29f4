package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"kedge/internal/testbed/tools"
)

const importedPassword = "imported-hunter2"

// installToImport installs charts/app with Helm, with a Secret under a key whose name gives nothing away.
func (s *scenario) installToImport(helm, name string, flags ...string) {
	s.Helper()
	s.expect(0, s.tool(helm, append([]string{"install", name, "charts/app", "--create-namespace",
		"--set", "config.color=blue,config.version=1.10,secret.a=" + importedPassword}, flags...)...))
}

func (s *scenario) sopsDecrypt(file string) string {
	s.Helper()
	return s.expect(0, s.command(s.user, tools.Must(s, "sops"), "--decrypt", file)).stdout
}

// withAgeKey gives kedge a new key, and returns its recipient.
func (s *scenario) withAgeKey() string {
	identity, err := age.GenerateX25519Identity() //nolint:staticcheck // X25519 is the kind of key that most users have
	s.check(err)
	s.env = append(s.env, "SOPS_AGE_KEY="+identity.String())
	return identity.Recipient().String()
}

func TestImportedReleasesAreAdoptedUnchanged(t *testing.T) {
	s := newScenario(t)
	s.withAgeKey()
	s.installToImport("helm", "web", "--set", "tag=v1")
	s.installToImport("helm3", "db")
	s.installToImport("helm", "gone")
	s.helm("uninstall", "gone", "--keep-history")
	s.try(s.tool("helm", "upgrade", "db", "charts/app", "--reuse-values", "--set", "tag=v1,replicas=many", "--server-side=false"))

	s.contains(s.kedge("import", "prod", "-n", "$NS", "--dry-run"), "Would write 6 files")
	out := s.kedge("import", "prod", "-n", "$NS")
	s.contains(out, "$NS/web: app", "-> prod/web", "secret: secret.a", "$NS/gone: skipped: it is uninstalled", "revision 2 is failed", "only your own key")
	s.lacks(out, "to do", importedPassword)
	s.equal("writes to the cluster", len(s.writes(s.user)), 0)
	s.equal("web's release.yaml", s.repo.Read("environments/prod/web/release.yaml"), "chart:\n  path: /charts/app\nnamespace: $NS\nadopt: true\n")
	s.contains(s.sopsDecrypt("environments/prod/db/secrets.yaml"), importedPassword)

	s.write(files{"environments/prod/db/values.yaml": s.repo.Read("environments/prod/db/values.yaml") + "# mine\n"})
	s.contains(s.kedge("import", "prod", "-n", "$NS"), "in the repository already, as prod/db")
	s.contains(s.repo.Read("environments/prod/db/values.yaml"), "# mine")
	s.push()
	s.lacks(s.repo.Git("show", "HEAD"), importedPassword)

	unchanged := func() string {
		return s.get("deployment/web", ".metadata.generation") + s.get("secret/db", ".data") + s.get("configmap/web", ".data") + s.get("deployment/db", ".kind")
	}
	before := unchanged()
	s.kedge("sync", "prod")
	s.awaitRevision("web", 2, "deployed")
	s.equal("what runs", unchanged(), before)
	s.contains(s.kedge("import", "staging", "$NS/web"), "kedge manages it already")
}

func TestImportWithoutAKeyOrChartLeavesAFolderThatCannotSync(t *testing.T) {
	s := newScenario(t)
	s.installToImport("helm", "web")
	s.write(files{"charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 9.9.9\n", "environments/prod/web/release.yaml": "chart: {path: /charts/app}\nname: other\n"})

	s.contains(s.kedgeExits(1, "import", "prod", "wbe", "-n", "$NS"), `no Helm release "wbe"`, "web")
	s.contains(s.kedge("import", "prod", "-n", "$NS"), "-> prod/$NS-web", "the repository of chart app", "likely secrets were left out (secret.a)")
	s.contains(s.kedgeExits(1, "check"), "neither a path nor a repo", "secrets.yaml")
	s.push()
	s.lacks(s.repo.Git("show", "HEAD"), importedPassword)
	s.contains(s.repo.Read(s.expand("environments/prod/$NS-web/release.yaml")), "# TODO: ", "name: web")

	s.contains(s.kedgeExits(1, "import", "staging/web", "--chart-repo", "app=bitnami"), "needs an https:// or oci:// URL")
	s.contains(s.kedge("import", "staging/web", "-n", "$NS", "--chart-repo", "app=oci://robot:repo-password@registry.example.com/charts"), "needs credentials")
	s.contains(s.repo.Read("environments/staging/web/release.yaml"), "repo: oci://registry.example.com/charts")
}

func TestImportTakesSourceAndSettingsFromFlux(t *testing.T) {
	s := newScenario(t)
	s.withAgeKey()
	s.defineFluxKind("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases")
	s.defineFluxKind("source.toolkit.fluxcd.io", "v1", "HelmRepository", "helmrepositories")
	s.defineFluxKind("source.toolkit.fluxcd.io", "v1", "OCIRepository", "ocirepositories")
	s.installToImport("helm", "web", "--set", "config.fromSecret=x")
	s.installToImport("helm", "$NS-db")
	s.apply(`
		apiVersion: source.toolkit.fluxcd.io/v1
		kind: HelmRepository
		metadata: {name: charts}
		spec: {url: "https://robot:repo-password@charts.example.com/stable"}
		---
		apiVersion: source.toolkit.fluxcd.io/v1
		kind: OCIRepository
		metadata: {name: app}
		spec: {url: "oci://registry.example.com/charts/app", ref: {semver: "*"}}
		---
		apiVersion: helm.toolkit.fluxcd.io/v2
		kind: HelmRelease
		metadata: {name: db}
		spec:
		  targetNamespace: $NS
		  chartRef: {kind: OCIRepository, name: app}
		  postRenderers:
		    - kustomize:
		        images: [{name: app, newTag: v2}]
		        patches: [{target: {kind: Secret}, patch: patch-password}]
		---
		apiVersion: helm.toolkit.fluxcd.io/v2
		kind: HelmRelease
		metadata: {name: frontend}
		spec:
		  releaseName: web
		  chart: {spec: {chart: app, version: ">=0.1", sourceRef: {kind: HelmRepository, name: charts}}}
		  dependsOn: [{name: db}]
		  timeout: 10m
		  upgrade: {disableWait: true, remediation: {retries: 3}}
		  driftDetection: {mode: warn, ignore: [{paths: [/spec/replicas], target: {kind: Deployment}}]}
		  values: {config: {color: blue, version: "1.10"}}
		  valuesFrom: [{kind: Secret, name: web-values}]
		  postRenderers:
		    - kustomize:
		        patches: [{target: {kind: ConfigMap}, patch: '[{op: add, path: /data/a, value: b}]'}]`)

	var result struct{ Releases []struct{ Version string } }
	out := s.kedge("import", "prod", "-n", "$NS", "-o", "json")
	s.check(json.Unmarshal([]byte(out), &result))
	s.contains(out, "retire HelmRelease $NS/frontend", "charts.example.com needs credentials", "config.fromSecret")
	_, web, _ := strings.Cut(s.repo.Read("environments/prod/web/release.yaml"), "chart:\n")
	s.equal("web's release.yaml", web, `  repo: https://charts.example.com/stable
  name: app
  version: `+result.Releases[0].Version+`
namespace: $NS
dependsOn: [$NS-db]
adopt: true
timeout: 10m
wait: false
onFailure: restore
drift:
  mode: report
  ignore:
    - kind: Deployment
      paths: [/spec/replicas]
patches:
  - patch: '[{op: add, path: /data/a, value: b}]'
    target:
      kind: ConfigMap
`)
	db := s.repo.Read(filepath.Join("environments/prod", s.ns+"-db", "release.yaml"))
	s.contains(db, "repo: oci://registry.example.com/charts\n", "kustomize.images wasn't carried over", "may hold a secret")
	s.contains(db, "\nadopt: false\n")
	s.contains(s.sopsDecrypt("environments/prod/web/secrets.yaml"), "fromSecret: x", importedPassword)
	s.push()
	s.lacks(out+s.repo.Git("show", "HEAD"), importedPassword, "repo-password", "patch-password")
}
