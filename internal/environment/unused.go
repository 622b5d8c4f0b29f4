package environment

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/spelling"
)

// unusedFile is a YAML file that is an error unless another release uses it.
type unusedFile struct {
	path string
	err  error
}

var readFileCall = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("readFile\\s+[\"`]([^\"`]+)[\"`]") })

// findUnused notes the folder's YAML files that the release has no use for.
func (f *folder) findUnused() error {
	source := f.Chart.Path + f.Manifests
	ownSource := source != "" && (Within(f.Dir, source) || Within(source, f.Dir))
	if ownSource && Within(source, f.Dir) {
		return nil
	}
	// A source in a subfolder may draw on other subfolders, as kustomize bases and file:// charts do.
	candidates, err := f.listYAML(f.Dir, f.entries, !ownSource)
	if err != nil {
		return err
	}
	otherClusters := slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return !f.isClusterLayer(name) })
	if !f.noteMentions(append(f.uses(), otherClusters...)) {
		return nil
	}
	used := slices.Concat(f.uses(), otherClusters, []string{f.File, source})
	for _, name := range candidates {
		if !slices.Contains(used, name) {
			f.unused = append(f.unused, unusedFile{name, f.unusedError(name)})
		}
	}
	return nil
}

func (f *folder) listYAML(dir string, entries []gitsource.Entry, descend bool) ([]string, error) {
	var found []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		switch {
		case isHidden(entry.Name):
		case entry.Kind != gitsource.Dir && (isYAML(entry.Name) || dir == f.Dir && isMisnamed(entry.Name)):
			found = append(found, name)
		case entry.Kind == gitsource.Dir && descend:
			inner, err := f.files.ReadDir(name)
			if err != nil {
				return nil, err
			}
			deeper, err := f.listYAML(name, inner, true)
			if err != nil {
				return nil, err
			}
			found = append(found, deeper...)
		}
	}
	return found, nil
}

// MustBeUsed reports whether a file of this name breaks a release that has no use for it.
func MustBeUsed(name string) bool {
	base := path.Base(name)
	return !isHidden(base) && (isYAML(base) || isMisnamed(base))
}

// isMisnamed spots one of the conventional files with an extension that would leave it unread.
func isMisnamed(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"release", "values", "version", "secrets"}, stem) &&
		slices.Contains([]string{".json", ".yam", ".ymal", ".tmpl", ".tpl", ".enc"}, path.Ext(name))
}

// layerStem returns the name of a file directly in dir without .yaml, .yml and .gotmpl, or "".
func layerStem(dir, name string) string {
	base := strings.TrimSuffix(path.Base(name), templateSuffix)
	if extension := path.Ext(base); path.Dir(name) == dir && (extension == ".yaml" || extension == ".yml") {
		return strings.TrimSuffix(base, extension)
	}
	return ""
}

func (f *folder) isConventional() bool {
	return f.File != "" && f.spec.Values == nil && f.spec.Manifests == ""
}

func (f *folder) isClusterLayer(name string) bool {
	return f.isConventional() && slices.ContainsFunc(f.config.Clusters, func(cluster string) bool {
		_, own := stems(cluster)
		return slices.Contains(own, layerStem(f.Dir, name))
	})
}

// noteMentions notes the files that the templates among layers read. It
// reports false if one computes a file's name, and so may read any.
func (f *folder) noteMentions(layers []string) bool {
	known := true
	for _, layer := range layers {
		if !strings.HasSuffix(layer, templateSuffix) {
			continue
		}
		text, err := f.files.ReadFile(layer)
		calls := readFileCall().FindAllSubmatch(text, -1)
		known = known && err == nil && len(calls) == bytes.Count(text, []byte("readFile"))
		for _, call := range calls {
			if located, err := Locate(f.Root, layer, string(call[1])); err == nil {
				f.mentions = append(f.mentions, located)
			}
		}
	}
	return known
}

func (f *folder) unusedError(name string) error {
	if f.File == "" {
		return f.missingReleaseError(name)
	}
	err := failure.New(failure.Config, "nothing uses this file").At(name, 0)
	kind, cluster, _ := strings.Cut(strings.TrimSuffix(layerStem(f.Dir, name), ".sops"), ".")
	switch {
	case f.spec.Manifests != "":
		return err.WithHint("manifests take no values; move objects into %s, or name a patch under patches:", f.spec.Manifests)
	case !f.isConventional():
		return err.WithHint("the values: list in release.yaml replaces the conventional layers; add the file to it, or remove the file")
	case (kind == "values" || kind == "secrets") && cluster != "":
		if nearest := spelling.Nearest(cluster, f.config.Clusters); nearest != "" {
			return err.WithHint("environment.yaml lists no cluster %q; did you mean %s?", cluster, nearest)
		}
		return err.WithHint("environment.yaml lists no cluster %q; add it under clusters:, or list the file under values: in release.yaml", cluster)
	}
	stem, _, _ := strings.Cut(path.Base(name), ".")
	if nearest := spelling.Nearest(stem, []string{"values", "version", "secrets"}); nearest != "" && path.Dir(name) == f.Dir {
		return err.WithHint("did you mean %s.yaml? A file of another name must be listed under values: in release.yaml", nearest)
	}
	return err.WithHint("move its values into values.yaml, list it under values: in release.yaml, or remove it")
}

func (f *folder) missingReleaseError(name string) error {
	err := failure.New(failure.Config, "the folder has this file but no release.yaml").At(name, 0)
	switch {
	case spelling.Nearest(strings.TrimSuffix(path.Base(name), path.Ext(name)), []string{"release"}) == "":
		return err.WithHint("add %s/release.yaml, or remove the whole folder to uninstall the release", f.Dir)
	case path.Dir(name) != f.Dir:
		return err.WithHint("a release's folder lies directly in the environment's; move it up")
	}
	return err.WithHint("did you mean release.yaml?")
}
