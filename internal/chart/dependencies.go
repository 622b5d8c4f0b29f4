package chart

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// folder is a chart in the repository, with its dependencies in charts/.
type folder struct {
	dir      string
	metadata *chartv2.Metadata
	files    []File
}

// readFolder reads a chart and adds the dependencies that aren't vendored, as
// `helm dependency build` would. Dependents are the folders that led here.
func (s *Store) readFolder(ctx context.Context, r *reader, dir string, dependents []string) (*folder, error) {
	if slices.Contains(dependents, dir) || len(dependents) > maxDepth {
		return nil, failure.New(failure.Source, "charts depend on each other: %s", strings.Join(append(dependents, dir), " -> "))
	}
	f := &folder{dir: dir}
	var err error
	if f.files, err = r.chartFiles(dir); err != nil {
		return nil, err
	}
	if err := f.readMetadata(); err != nil {
		return nil, err
	}
	vendored := f.vendored()
	added := map[string]bool{} // a chart may be named twice, with aliases
	for _, dependency := range f.metadata.Dependencies {
		if vendored[dependency.Name] {
			continue
		}
		name, files, err := s.dependency(ctx, r, f, dependency, append(slices.Clip(dependents), dir))
		if err != nil {
			return nil, err
		}
		if !added[name] {
			added[name] = true
			for _, file := range files {
				file.Name = path.Join("charts", name, file.Name)
				f.files = append(f.files, file)
			}
		}
	}
	return f, nil
}

func (f *folder) file(name string) (File, bool) {
	i := slices.IndexFunc(f.files, func(file File) bool { return file.Name == name })
	if i < 0 {
		return File{}, false
	}
	return f.files[i], true
}

func (f *folder) readMetadata() (err error) {
	file, ok := f.file(chartFile)
	if !ok {
		return failure.New(failure.Source, "the folder has no %s", chartFile).At(f.dir, 0).
			WithHint("for plain YAML or a kustomization, use manifests: in place of chart:")
	}
	if f.metadata, err = decodeMetadata(file); err != nil {
		return err
	}
	if requirements, ok := f.file("requirements.yaml"); ok {
		if err := decode(requirements, f.metadata); err != nil {
			return err
		}
		if err := f.metadata.Validate(); err != nil {
			return failure.New(failure.Source, "%w", err).At(requirements.Origin, 0)
		}
	}
	return nil
}

// vendored gives the names of the charts in charts/. A broken one goes by the
// name of its file, and Helm's loader will say what is wrong with it.
func (f *folder) vendored() map[string]bool {
	names := map[string]bool{}
	for _, file := range f.files {
		parts := strings.Split(file.Name, "/")
		switch {
		case len(parts) < 2 || parts[0] != "charts" || strings.IndexAny(parts[1], "_.") == 0:
		case len(parts) == 2 && path.Ext(parts[1]) == ".tgz":
			if pkg, err := fromArchive(file.Data); err == nil {
				names[pkg.Name] = true
			}
		case len(parts) == 3 && parts[2] == chartFile:
			metadata := chartv2.Metadata{Name: parts[1]}
			_ = decode(file, &metadata)
			names[metadata.Name] = true
		}
	}
	return names
}

// dependency returns a dependency's name in charts/, and its files below that name.
func (s *Store) dependency(ctx context.Context, r *reader, f *folder, dependency *chartv2.Dependency, dependents []string) (string, []File, error) {
	declared := path.Join(f.dir, chartFile)
	if dependency.Repository == "" {
		return "", nil, failure.New(failure.Source, "dependency %s has no repository and is not in charts/", dependency.Name).At(declared, 0).
			WithHint("commit it, and see that neither .gitignore nor .helmignore hides it")
	}
	relative, isLocal := strings.CutPrefix(dependency.Repository, "file://")
	if !isLocal && r.offline {
		return dependency.Name, nil, nil
	}
	if !isLocal {
		pkg, err := s.fetchDependency(ctx, f, dependency)
		if err != nil {
			return "", nil, fmt.Errorf("%s: dependency %s is not committed in charts/: %w", declared, dependency.Name, asFailure(err))
		}
		return pkg.Name + "-" + pkg.Version + ".tgz", []File{{Data: pkg.Archive}}, r.count(pkg.Archive)
	}
	dir := path.Join(f.dir, relative)
	if path.IsAbs(relative) || leavesRepository(dir) {
		return "", nil, failure.New(failure.Source, "dependency %s is at %s, outside the repository", dependency.Name, dependency.Repository).At(declared, 0)
	}
	if entry, err := r.stat(dir); err != nil {
		return "", nil, err
	} else if entry.Kind == gitsource.File {
		return "", nil, failure.New(failure.Source, "dependency %s is at %s, which is no folder", dependency.Name, dependency.Repository).At(declared, 0)
	}
	sub, err := s.readFolder(ctx, r, dir, dependents)
	if err != nil {
		return "", nil, err
	}
	name, version := sub.metadata.Name, sub.metadata.Version
	if name != dependency.Name || dependency.Version != "" && !chartutil.IsCompatibleRange(dependency.Version, version) {
		return "", nil, failure.New(failure.Source, "it depends on %s %s, but %s holds %s %s", dependency.Name, dependency.Version, dir, name, version).At(declared, 0)
	}
	return name + "-" + version, sub.files, nil
}

func leavesRepository(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

func (s *Store) fetchDependency(ctx context.Context, f *folder, dependency *chartv2.Dependency) (*Package, error) {
	version, err := f.lockedVersion(dependency)
	if err != nil {
		return nil, err
	}
	repo, err := s.repositoryURL(dependency.Repository)
	if err != nil {
		return nil, err
	}
	return s.fetch(ctx, Ref{Repo: repo, Name: dependency.Name, Version: version})
}

// lockedVersion takes an exact version as it is, and a range's from the lock file.
func (f *folder) lockedVersion(dependency *chartv2.Dependency) (string, error) {
	if isFullVersion(dependency.Version) {
		return dependency.Version, nil
	}
	var lock chartv2.Lock
	for _, name := range []string{"requirements.lock", "Chart.lock"} {
		if file, ok := f.file(name); ok {
			if err := decode(file, &lock); err != nil {
				return "", err
			}
		}
	}
	for _, locked := range lock.Dependencies {
		// Helm locks a repository's URL where Chart.yaml has its name.
		if locked != nil && locked.Name == dependency.Name &&
			(!strings.Contains(dependency.Repository, "://") || strings.TrimSuffix(locked.Repository, "/") == strings.TrimSuffix(dependency.Repository, "/")) &&
			(dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, locked.Version)) {
			return locked.Version, nil
		}
	}
	return "", failure.New(failure.Source, "version %q is a range, and Chart.lock has no version in it", dependency.Version).
		WithHint("run `helm dependency update %s` and commit Chart.lock", f.dir)
}

// repositoryURL resolves "@name" and "alias:name" by the operator's credentials file.
func (s *Store) repositoryURL(repository string) (string, error) {
	name, isAlias := strings.CutPrefix(repository, "@")
	if !isAlias {
		name, isAlias = strings.CutPrefix(repository, "alias:")
	}
	if !isAlias {
		return repository, nil
	}
	logins, err := readLogins(s.options.CredentialsFile)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(logins, func(l login) bool { return l.Name == name }); i >= 0 {
		return logins[i].URL, nil
	}
	return "", failure.New(failure.Source, "no repository is known as %q", name).WithHint("write its URL in Chart.yaml")
}
