package environment

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	_ "time/tzdata" // schedules name time zones, and an image may have no database of them

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/spelling"
)

// config is an environment's folder and its environment.yaml.
type config struct {
	Environment
	entries  []gitsource.Entry
	text     string
	spec     environmentSpec
	defaults Settings
	// readable says that what the releases depend on is known, whatever else is wrong.
	readable bool
}

// Read returns what environment.yaml says, for no cluster and without the releases.
func Read(repo Repository, name string) (*Environment, error) {
	c, err := readConfig(repo, name)
	if err != nil {
		return nil, err
	}
	return &c.Environment, nil
}

func readConfig(repo Repository, name string) (*config, error) {
	c := &config{Name: name, ID: name, Namespace: name, Repository: repo, defaults: defaultSettings()}
	if err := c.list(); err != nil {
		return nil, err
	}
	var err error
	if c.File, err = c.findFile(); err != nil {
		return nil, err
	}
	if c.readable = c.File == ""; !c.readable {
		err = c.readFile()
	}
	if c.spec.ID == "" && !isDNSName(name, 63) {
		err = errors.Join(err, failure.New(failure.Config, "the folder's name can't serve as the environment's id").At(repo.Dir(name), 0).
			WithHint("set id in environment.yaml: at most 63 lower-case letters, digits and dashes"))
	}
	return c, err
}

func (c *config) list() (err error) {
	if c.Name == "" || isHidden(c.Name) || strings.Contains(c.Name, "/") {
		return failure.New(failure.Config, "%q is not the name of an environment", c.Name).WithHint("name a folder of environments/")
	}
	c.entries, err = c.Repository.Snapshot.ReadDir(c.Repository.Dir(c.Name))
	if err == nil {
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names, err := Names(c.Repository)
	if err != nil {
		return err
	}
	return failure.New(failure.Config, "%w: %s/ doesn't exist", ErrMissing, c.Repository.Dir(c.Name)).WithHint("%s", spelling.Hint(c.Name, names))
}

// findFile refuses a misspelt environment.yaml, which would change the id and every namespace unseen.
func (c *config) findFile() (string, error) {
	dir := c.Repository.Dir(c.Name)
	file, err := findYAML(dir, c.entries, "environment", "")
	if file != "" || err != nil {
		return file, err
	}
	for _, entry := range c.entries {
		if stem, _, _ := strings.Cut(entry.Name, "."); isYAML(entry.Name) && (stem == "env" || spelling.Nearest(stem, []string{"environment"}) != "") {
			return "", failure.New(failure.Config, "nothing uses this file").At(path.Join(dir, entry.Name), 0).WithHint("did you mean environment.yaml?")
		}
	}
	return "", nil
}

func (c *config) readFile() error {
	d, err := readDocument(c.Repository.Snapshot, c.File, &c.spec)
	if err != nil {
		return err
	}
	spec := &c.spec
	if spec.Format > newestFormat {
		return d.Errorf(d.Line("format"), "format %d is newer than this kedge, which reads format %d", spec.Format, newestFormat).WithHint("upgrade kedge")
	}
	c.readable = !d.Misread("vars") && !d.Misread("clusters") && !d.Misread("namespace") && (spec.Namespace == "" || isNamespace(spec.Namespace))
	c.text = string(d.Text)
	c.ID, c.Namespace = cmp.Or(spec.ID, c.Name), cmp.Or(spec.Namespace, c.Name)
	c.Clusters = slices.Sorted(maps.Keys(spec.Clusters))
	c.PromoteFrom, c.DriftSchedule, c.Windows = spec.PromoteFrom, spec.Drift.Schedule, spec.Windows
	c.PromoteFromLine = d.Line("promoteFrom")
	c.defaults = d.settings(c.defaults, spec.settingsSpec, spec.Drift.Drift)

	if spec.ID != "" && !isDNSName(spec.ID, 63) {
		d.fail(key{"id"}, "%q is not a valid id", spec.ID).WithHint(namespaceRule)
	}
	d.checkNamespace(spec.Namespace)
	for _, cluster := range c.Clusters {
		if cluster == "" || cluster == "sops" || strings.ContainsAny(cluster, "/ ") {
			d.fail(key{"clusters", cluster}, "%q can't name a cluster", cluster).WithHint("choose a name that fits in values.<cluster>.yaml")
		}
	}
	if spec.PromoteFrom == c.Name {
		d.fail(key{"promoteFrom"}, "an environment can't be promoted from itself").WithHint("name the environment before it, such as staging")
	}
	if spec.Drift.Schedule != "" {
		d.checkSchedule(key{"drift", "schedule"}, spec.Drift.Schedule)
	}
	for i, window := range spec.Windows {
		d.checkWindow(key{"windows"}.at(i), window)
	}
	return d.err()
}

// choose selects the cluster and returns its vars.
func (c *config) choose(cluster string) (map[string]any, error) {
	c.Cluster = cluster
	chosen, listed := c.spec.Clusters[cluster]
	if len(c.Clusters) == 0 || listed {
		return loader.MergeMaps(c.spec.Vars, chosen.Vars), nil
	}
	err := failure.New(failure.Config, "environment %s has no cluster %q", c.Name, cluster)
	if cluster == "" {
		err = failure.New(failure.Config, "environment %s lists clusters, and none is chosen", c.Name)
	}
	return nil, err.At(c.File, 0).WithHint("--cluster must name one of: %s", strings.Join(c.Clusters, ", "))
}
