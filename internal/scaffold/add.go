package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/spelling"
)

const valuesComment = "# Values for this environment alone. Secrets go in secrets.yaml, encrypted with sops.\n"

// Add returns the files of a new release, once it has seen that they load. A
// release without a source gets the chart of its own name, a new one if need be.
func Add(repo environment.Repository, target environment.Target, release Release) (Files, error) {
	has := func(name string) bool {
		_, err := repo.Snapshot.Stat(name)
		return !errors.Is(err, fs.ErrNotExist)
	}
	dir := path.Join(repo.Dir(target.Environment), target.Release)
	if has(path.Join(dir, "release.yaml")) || has(path.Join(dir, "release.yml")) {
		return nil, failure.New(failure.Config, "release %s exists already; nothing was written", target)
	}
	names, _ := environment.Names(repo) // there may be none yet
	if nearest := spelling.Nearest(target.Environment, names); nearest != "" && !slices.Contains(names, target.Environment) {
		return nil, failure.New(failure.Config, "there is no environment %s", target.Environment).
			WithHint("did you mean %s? If not, run kedge init %s first", nearest, target.Environment)
	}

	files := Files{}
	if release.Chart == (Chart{}) && release.Manifests == "" {
		release.Chart.Path = "/charts/" + target.Release
		if chart := path.Join(repo.Root, "charts", target.Release); !has(chart) {
			if err := addStarterChart(files, chart); err != nil {
				return nil, err
			}
		}
	}
	if release.Manifests == "" && !has(dir) {
		files[path.Join(dir, "values.yaml")] = []byte(valuesComment)
	}
	if has(path.Join(repo.Root, schemaDir, "release.schema.json")) {
		release.Comment = modeline("release", 3)
	}
	if err := release.addTo(files, dir); err != nil {
		return nil, err
	}
	repo.Snapshot = repo.Snapshot.With(files)
	if err := verify(repo, target); err != nil {
		return nil, errors.Join(err, fmt.Errorf("%s would be broken, so nothing was written", target))
	}
	return files, nil
}

func verify(repo environment.Repository, target environment.Target) error {
	all, err := environment.NewLoader().LoadAll(repo, target.Environment)
	if err != nil {
		return err
	}
	release, err := all[0].Release(target.Release)
	if err != nil {
		return err
	}
	return release.Err
}
