// Package environment reads the layout of a user's repository: which
// environments and releases it holds, their settings, and the files that each
// release is made from. It parses no values and fetches no chart.
package environment

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/spelling"
)

// Errors of Read and Load that callers may want to tell from a broken environment.
var (
	ErrMissing = errors.New("no such environment")
	ErrEmpty   = errors.New("no releases")
)

// Repository is the files of one commit, and where kedge's part of them starts.
type Repository struct {
	Snapshot *gitsource.Snapshot
	// Root is the folder that holds environments/.
	Root string
}

// Dir returns the folder of an environment, from the repository's root.
func (r Repository) Dir(environment string) string {
	return path.Join(r.Root, "environments", environment)
}

// Base returns the folder of the layers that environments share.
func (r Repository) Base() string { return path.Join(r.Root, "base") }

// Environment is one folder of environments/, as one cluster sees it. It is immutable.
type Environment struct {
	Name string
	// ID owns the releases in a cluster. It is fit for a label value and an object name.
	ID      string
	Cluster string
	// Clusters are those that environment.yaml lists, sorted.
	Clusters   []string
	Repository Repository
	// File is the path of environment.yaml, if there is one.
	File string
	// Namespace is the default for the releases.
	Namespace   string
	PromoteFrom string
	// PromoteFromLine is its line in File.
	PromoteFromLine int
	DriftSchedule   string
	Windows         []Window
	// Releases are sorted by folder, and include the broken ones.
	Releases []*Release
}

// Window is a period in which syncs are allowed or denied. One of the two cron schedules starts it.
type Window struct {
	Allow string        `yaml:"allow" schema:"either" doc:"Cron schedule on which a period for syncs opens."`
	Deny  string        `yaml:"deny" schema:"either" doc:"Cron schedule on which a period without syncs opens."`
	For   time.Duration `yaml:"for" schema:"required" doc:"How long the period lasts."`
}

// Release returns the release in a folder.
func (e *Environment) Release(folder string) (*Release, error) {
	if i, found := indexOf(e.Releases, folder); found {
		return e.Releases[i], nil
	}
	return nil, failure.New(failure.Config, "environment %s has no release %q", e.Name, folder).
		WithHint("%s", releaseHint(e.Releases, folder))
}

// Select returns the release in a folder, or all releases if folder is empty.
func (e *Environment) Select(folder string) ([]*Release, error) {
	if folder == "" {
		return e.Releases, nil
	}
	release, err := e.Release(folder)
	if err != nil {
		return nil, err
	}
	return []*Release{release}, nil
}

// ByFolder indexes releases of one environment.
func ByFolder(releases []*Release) map[string]*Release {
	index := make(map[string]*Release, len(releases))
	for _, r := range releases {
		index[r.Folder] = r
	}
	return index
}

func indexOf(releases []*Release, folder string) (int, bool) {
	return slices.BinarySearchFunc(releases, folder, func(r *Release, folder string) int { return cmp.Compare(r.Folder, folder) })
}

func releaseHint(releases []*Release, folder string) string {
	folders := make([]string, len(releases))
	for i, r := range releases {
		if r.Name == folder {
			return "a release goes by its folder's name: use " + r.Folder
		}
		folders[i] = r.Folder
	}
	return spelling.Hint(folder, folders)
}

// Names lists the environments, sorted. To have none is an error.
func Names(repo Repository) ([]string, error) {
	dir := repo.Dir("")
	entries, err := repo.Snapshot.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range folders(repo.Snapshot, dir, entries) {
		if !isHidden(entry.Name) {
			names = append(names, entry.Name)
		}
	}
	if len(names) == 0 {
		return nil, failure.New(failure.Config, "%w: the repository has nothing in %s/", ErrMissing, dir).
			WithHint("--repo and --path name the folder that holds environments/; kedge init creates one")
	}
	return names, nil
}

// NamesFor is Names without the environments that list only other clusters.
// If clusters are listed and this one nowhere, it also returns ErrMissing.
func NamesFor(repo Repository, cluster string) ([]string, error) {
	names, err := Names(repo)
	if err != nil || cluster == "" {
		return names, err
	}
	var listed []string
	names = slices.DeleteFunc(names, func(name string) bool {
		env, err := Read(repo, name)
		if err != nil {
			return false // loading it reports that
		}
		listed = append(listed, env.Clusters...)
		return len(env.Clusters) > 0 && !slices.Contains(env.Clusters, cluster)
	})
	if len(listed) > 0 && !slices.Contains(listed, cluster) {
		return names, failure.New(failure.Config, "%w: none lists the cluster %q", ErrMissing, cluster).
			WithHint("%s", spelling.Hint(cluster, slices.Compact(slices.Sorted(slices.Values(listed)))))
	}
	return names, nil
}

// folders returns the entries of dir that are folders or may stand for one, sorted.
func folders(files gitsource.Files, dir string, entries []gitsource.Entry) []gitsource.Entry {
	found := make([]gitsource.Entry, 0, len(entries))
	for _, entry := range entries {
		if entry.Kind == gitsource.Symlink {
			if target, err := files.Stat(path.Join(dir, entry.Name)); err == nil {
				entry.Kind, entry.ID = target.Kind, target.ID
			} else if isYAML(entry.Name) {
				continue
			}
		}
		if entry.Kind != gitsource.File {
			found = append(found, entry)
		}
	}
	slices.SortFunc(found, func(a, b gitsource.Entry) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
