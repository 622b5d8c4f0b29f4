package promote

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/yamledit"
)

// scaffold plans a release that the target lacks: the source's release.yaml
// without what belongs to the source's environment, and its version.yaml.
func (j *promotion) scaffold(source *environment.Release) error {
	if own := source.Chart.Path + source.Manifests; environment.Within(j.repo.Dir(j.From), own) {
		return failure.New(failure.Config, "%s takes its objects from %s, which belongs to %s and is not copied", source.Target(), own, j.From).
			At(source.File, source.SourceLine).WithHint("move that folder out of environments/, or add %s/%s by hand", j.To, source.Folder)
	}
	data, err := source.Files.ReadFile(source.File)
	if err != nil {
		return err
	}
	dir := path.Join(j.repo.Dir(j.To), source.Folder)
	name := path.Join(dir, path.Base(source.File))
	j.files[name] = data
	var left []string
	err = j.files.edit(source.Files, name, func(data []byte) ([]byte, error) {
		for _, key := range []string{"namespace", "adopt", "patches"} {
			without, err := yamledit.Delete(data, key)
			if err != nil {
				return nil, err
			}
			if len(without) != len(data) {
				left, data = append(left, key+":"), without
			}
		}
		return j.keepSharedLayers(source, data)
	})
	if err != nil {
		return err
	}
	for _, layer := range source.Layers {
		if !j.travels(source, layer.Path) {
			left = append(left, path.Base(layer.Path))
		}
	}
	if len(left) > 0 {
		j.plan.warn("%s/%s is new and did not get %s of %s; add what it needs", j.To, source.Folder, strings.Join(left, ", "), j.From)
	}
	moves, err := versionMoves(&environment.Release{}, source)
	if err != nil {
		return err
	}
	added := []Move{{What: "new release, of " + describeSource(source)}}
	j.plan.Releases = append(j.plan.Releases, Moved{Release: source.Folder, Moves: append(added, moves...)})
	return j.copyVersion(source, dir, [2]environment.Layer{})
}

// travels reports whether a new release gets one of the source's layers: its version.yaml, or a shared one in plain text.
func (j *promotion) travels(source *environment.Release, name string) bool {
	if versions := versionLayers(source); name == versions[0].Path || name == versions[1].Path {
		return true
	}
	data, err := source.Files.ReadFile(name)
	return err == nil && !environment.Within(j.repo.Dir(j.From), name) && !maybeSecret(name, data)
}

// keepSharedLayers drops from a values: list the layers that don't travel.
func (j *promotion) keepSharedLayers(source *environment.Release, data []byte) ([]byte, error) {
	var listed struct {
		Values []string `yaml:"values,flow"`
	}
	if err := yaml.Unmarshal(data, &listed); err != nil || listed.Values == nil {
		return data, err
	}
	written := listed.Values
	listed.Values = slices.DeleteFunc(slices.Clone(written), func(layer string) bool {
		located, err := environment.Locate(source.Root, source.File, layer)
		return err != nil || !j.travels(source, located)
	})
	for i, layer := range listed.Values {
		if located, _ := environment.Locate(source.Root, source.File, layer); environment.Within(source.Dir, located) {
			listed.Values[i] = path.Base(located)
		}
	}
	kept, err := yaml.Marshal(listed)
	if err != nil {
		return nil, err
	}
	return yamledit.Copy(data, kept, "values")
}
