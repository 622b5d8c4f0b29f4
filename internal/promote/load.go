package promote

import (
	"errors"

	"kedge/internal/environment"
)

// variants are one release as each cluster of its environment sees it. What is promoted is the same for all.
type variants []*environment.Release

// loaded is an environment as its first cluster sees it, with each folder's variants.
type loaded struct {
	*environment.Environment
	folders map[string]variants
}

// load also takes an environment that is empty.
func load(loader *environment.Loader, repo environment.Repository, name string) (*loaded, error) {
	env, err := environment.Read(repo, name)
	if err != nil {
		return nil, err
	}
	clusters, err := loader.LoadAll(repo, name)
	if errors.Is(err, environment.ErrEmpty) {
		return &loaded{Environment: env}, nil
	} else if err != nil {
		return nil, err
	}
	folders := make(map[string]variants, len(clusters[0].Releases))
	for _, cluster := range clusters {
		for _, release := range cluster.Releases {
			folders[release.Folder] = append(folders[release.Folder], release)
		}
	}
	return &loaded{clusters[0], folders}, nil
}

// err is the fault of the first cluster that has one.
func (v variants) err() error {
	for _, release := range v {
		if release.Err != nil {
			return release.Err
		}
	}
	return nil
}

// paths lists what any of them is known to read.
func (v variants) paths() (paths []string) {
	for _, release := range v {
		paths = append(paths, release.Paths()...)
	}
	return paths
}
