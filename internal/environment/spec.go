package environment

import (
	"time"

	"kedge/internal/render"
	"kedge/internal/yamlfile"
)

// newestFormat is the version of the file format that this program reads.
const newestFormat = 1

// releaseSpec is release.yaml as written.
type releaseSpec struct {
	Chart     *chartSpec  `yaml:"chart" schema:"either" shape:"write chart: {path: /charts/NAME}, or chart: {repo: URL, name: NAME, version: VERSION}" doc:"The Helm chart: a path, or repo, name and version."`
	Manifests string      `yaml:"manifests" schema:"either" doc:"Instead of a chart: a folder of plain YAML, or a kustomization."`
	Name      string      `yaml:"name" doc:"Helm's release name, at most 53 characters. Default: the folder's name."`
	Namespace string      `yaml:"namespace" doc:"Created if missing. Default: from environment.yaml, else the environment's name."`
	Values    []string    `yaml:"values" shape:"it lists files, as in values: [values.yaml]; the values themselves go in those files" doc:"The values layers in order, instead of the conventional ones."`
	Pin       string      `yaml:"pin" schema:"numeric" doc:"The commit from which files outside the environment's folder are read."`
	DependsOn []string    `yaml:"dependsOn" doc:"Folders of the releases that must be deployed first."`
	Patches   []patchSpec `yaml:"patches" doc:"Kustomize patches, applied after rendering."`
	settingsSpec
	Drift Drift `yaml:"drift" doc:"How changes made in the cluster are treated."`
}

func (releaseSpec) Advice(key string) string {
	switch key {
	case "path", "repo", "version", "digest":
		return "indent it under chart:"
	case "set", "valuesFrom":
		return "values come from files alone: put them in values.yaml, or in secrets.yaml encrypted with sops"
	case "id", "vars", "clusters", "promoteFrom", "windows", "format":
		return "it belongs in environment.yaml"
	case "releaseName":
		return "did you mean name?"
	case "targetNamespace":
		return "did you mean namespace?"
	case "createNamespace":
		return "remove it: a missing namespace is always created"
	case "sops":
		return "release.yaml can't be encrypted; secrets go in secrets.yaml"
	}
	return ""
}

type chartSpec struct {
	Path    string `yaml:"path" schema:"either" doc:"The chart's folder in this repository."`
	Repo    string `yaml:"repo" schema:"either" doc:"An https:// chart repository or an oci:// registry."`
	Name    string `yaml:"name" doc:"The chart's name in repo."`
	Version string `yaml:"version" schema:"numeric" doc:"An exact version, read as typed."`
	Digest  string `yaml:"digest" doc:"The sha256:… that the fetched chart must have."`
}

func (chartSpec) Advice(key string) string {
	if key == "url" {
		return "did you mean repo?"
	}
	return ""
}

type patchSpec struct {
	Patch   string           `yaml:"patch" schema:"either" doc:"A strategic merge patch or a JSON patch, as text."`
	Path    string           `yaml:"path" schema:"either" doc:"A file that holds the patch."`
	Target  *render.Selector `yaml:"target" doc:"The objects to patch. Default: the one that the patch names."`
	Options map[string]bool  `yaml:"options" doc:"Kustomize's allowNameChange and allowKindChange."`
}

// settingsSpec holds the keys that environment.yaml gives defaults for.
type settingsSpec struct {
	Timeout   time.Duration `yaml:"timeout" doc:"How long hooks and readiness may take. Default: 5m."`
	Wait      *bool         `yaml:"wait" doc:"Wait until the objects are ready. Default: true."`
	Hooks     *bool         `yaml:"hooks" doc:"Run the chart's hooks. Default: true."`
	CRDs      *bool         `yaml:"crds" doc:"Install and upgrade the chart's crds/. Default: true."`
	History   int           `yaml:"history" doc:"How many revisions to keep. Default: 10."`
	OnFailure OnFailure     `yaml:"onFailure" doc:"What follows a failed upgrade. Default: hold."`
	Adopt     *bool         `yaml:"adopt" doc:"Take over a Helm release or objects that exist already. Default: false."`
}

// environmentSpec is environment.yaml as written.
type environmentSpec struct {
	Format      int                    `yaml:"format" doc:"The version of the file format: 1."`
	ID          string                 `yaml:"id" doc:"Who owns the releases in a cluster. Default: the folder's name."`
	Namespace   string                 `yaml:"namespace" doc:"The releases' default namespace. Default: the folder's name."`
	Vars        map[string]any         `yaml:"vars" doc:"What *.yaml.gotmpl layers see as .Vars."`
	Clusters    map[string]clusterSpec `yaml:"clusters" shape:"write clusters: {eu: {}, us: {}}" doc:"The clusters that run this environment; --cluster must name one."`
	PromoteFrom string                 `yaml:"promoteFrom" doc:"The one environment that may be promoted to this one."`
	Windows     []Window               `yaml:"windows" doc:"When new commits may be deployed."`
	settingsSpec
	Drift environmentDriftSpec `yaml:"drift" doc:"The releases' default treatment of drift, and when to report it."`
}

func (environmentSpec) Advice(key string) string {
	switch key {
	case "chart", "manifests", "values", "pin", "dependsOn", "patches":
		return "it belongs in a release's release.yaml"
	case "name":
		return "an environment goes by its folder's name; did you mean id?"
	case "schedule":
		return "indent it under drift:"
	case "sops":
		return "environment.yaml can't be encrypted; secrets go in a release's secrets.yaml"
	}
	return ""
}

type clusterSpec struct {
	Vars map[string]any `yaml:"vars" doc:"Merged over the environment's vars."`
}

type environmentDriftSpec struct {
	Drift
	Schedule string `yaml:"schedule" doc:"Cron schedule of the drift report."`
}

// Schemas returns the JSON Schemas of release.yaml and environment.yaml by file name.
func Schemas() (map[string][]byte, error) {
	release, err := yamlfile.Schema[releaseSpec]("kedge release.yaml")
	if err != nil {
		return nil, err
	}
	environment, err := yamlfile.Schema[environmentSpec]("kedge environment.yaml")
	return map[string][]byte{"release.schema.json": release, "environment.schema.json": environment}, err
}
