package importer

import (
	"context"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"kedge/internal/environment"
	"kedge/internal/render"
	"kedge/internal/revision"
	"kedge/internal/scaffold"
	"kedge/internal/secrets"
)

const (
	valuesFile  = "values.yaml"
	secretsFile = "secrets.yaml"
)

// releaseFile is release.yaml as an import writes it.
type releaseFile struct {
	Chart     scaffold.Chart `yaml:"chart"`
	Name      string         `yaml:"name,omitempty"`
	Namespace string         `yaml:"namespace"`
	DependsOn []string       `yaml:"dependsOn,omitempty,flow"`
	// Adopt is written even if it is false, for the environment's default may be true.
	Adopt bool `yaml:"adopt"`

	Values    []string              `yaml:"values,omitempty,flow"`
	Timeout   string                `yaml:"timeout,omitempty"`
	Wait      *bool                 `yaml:"wait,omitempty"`
	Hooks     *bool                 `yaml:"hooks,omitempty"`
	CRDs      *bool                 `yaml:"crds,omitempty"`
	History   int                   `yaml:"history,omitempty"`
	OnFailure environment.OnFailure `yaml:"onFailure,omitempty"`
	Drift     drift                 `yaml:"drift,omitempty"`
	Patches   []patch               `yaml:"patches,omitempty"`
}

type drift struct {
	Mode   environment.DriftMode `yaml:"mode,omitempty"`
	Ignore []ignore              `yaml:"ignore,omitempty"`
}

type ignore struct {
	render.Selector `yaml:",inline"`

	Paths []string `yaml:"paths,flow"`
}

type patch struct {
	Patch  string           `yaml:"patch,omitempty"`
	Target *render.Selector `yaml:"target,omitempty"`
}

// write returns the files of a release's folder.
func (o Options) write(ctx context.Context, r *release, folders map[revision.Key]string) (scaffold.Files, error) {
	dir := path.Join(o.Repository.Dir(o.Environment), r.Folder)
	r.file = releaseFile{Namespace: r.Namespace, Adopt: true, Chart: scaffold.Chart{Name: r.Chart, Version: r.Version}}
	if r.Name != r.Folder {
		r.file.Name = r.Name
	}
	if r.flux != nil {
		r.translateFlux(folders)
		if err := r.locateFluxChart(ctx, o.Cluster); err != nil {
			return nil, err
		}
	}
	o.locateChart(r)
	files, err := o.writeValues(r, dir)
	if err != nil {
		return nil, err
	}
	var comment []string
	for _, todo := range r.ToDo {
		comment = append(comment, "TODO: "+todo)
	}
	files[path.Join(dir, "release.yaml")], err = scaffold.Encode(r.file, strings.Join(comment, "\n"))
	return files, err
}

// locateChart completes the chart's source, which Helm doesn't record.
func (o Options) locateChart(r *release) {
	chart := &r.file.Chart
	if address, err := url.Parse(o.ChartRepos[r.Chart]); err == nil && address.Host != "" {
		if dropLogin(address) {
			r.noteLogin(address)
		}
		*chart = scaffold.Chart{Repo: address.String(), Name: r.Chart, Version: r.Version}
	}
	if chart.Repo != "" {
		return
	}
	for _, dir := range []string{chart.Path, "/charts/" + r.Chart} {
		var local struct{ Name, Version string }
		text, err := o.Repository.Snapshot.ReadFile(path.Join(".", o.Repository.Root, dir, "Chart.yaml"))
		if err == nil && yaml.Unmarshal(text, &local) == nil && local.Name == r.Chart && local.Version == r.Version {
			*chart = scaffold.Chart{Path: path.Join("/", dir)}
			r.note("%s has the chart's name and version, so it is taken for the source", chart.Path)
			return
		}
	}
	*chart = scaffold.Chart{Name: r.Chart, Version: r.Version}
	r.todo("the repository of chart %s %s is unknown: add chart.repo, or copy the chart here and give chart.path instead", r.Chart, r.Version)
}

// writeValues writes the values in the clear, except for the likely secrets.
func (o Options) writeValues(r *release, dir string) (scaffold.Files, error) {
	plain, secret := newDetector(r).split(r.content.Values, nil)
	r.Secrets = leafPaths(secret, "")
	files := scaffold.Files{}
	var err error
	if files[path.Join(dir, valuesFile)], err = yaml.Marshal(plain); err != nil {
		return nil, err
	}
	layers := []string{valuesFile}
	if len(secret) > 0 {
		layers = append(layers, secretsFile)
		recipients, err := o.recipients(path.Join(dir, secretsFile))
		if err != nil {
			return nil, err
		}
		if len(recipients) == 0 {
			r.file.Values = layers // a listed file that is missing stops a sync, which would otherwise drop the passwords
			r.todo("likely secrets were left out (%s): put them in %s with sops, or remove the folder and import again with --sops-age",
				strings.Join(r.Secrets, ", "), secretsFile)
		} else if files[path.Join(dir, secretsFile)], err = secrets.Encrypt(secret, recipients); err != nil {
			return nil, err
		} else if len(o.Recipients) == 0 && slices.Equal(recipients, o.OwnRecipients) {
			r.note("only your own key opens %s; if the agent has another, add that to .sops.yaml and run sops updatekeys", secretsFile)
		}
	}
	if base := path.Join("base", r.Folder); o.has(path.Join(o.Repository.Root, base)) {
		r.file.Values = layers
		r.note("the values list keeps /%s out, which the running release doesn't have", base)
	}
	return files, nil
}

// leafPaths names each value and each list in values, sorted.
func leafPaths(values map[string]any, prefix string) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if inner, ok := values[key].(map[string]any); ok {
			paths = append(paths, leafPaths(inner, prefix+key+".")...)
		} else {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
