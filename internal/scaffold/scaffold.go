// Package scaffold makes the files of a new environment or release. They stay in
// memory until Save, so that a mistake leaves nothing half written.
package scaffold

import (
	"bytes"
	"path"

	"go.yaml.in/yaml/v3"
)

// Files are contents by their path from the repository's root.
type Files = map[string][]byte

// Release is what a new release.yaml says. Paths are as they are to be written,
// and what is left empty is left out.
type Release struct {
	Chart     Chart    `yaml:"chart,omitempty"`
	Manifests string   `yaml:"manifests,omitempty"`
	Name      string   `yaml:"name,omitempty"`
	Namespace string   `yaml:"namespace,omitempty"`
	DependsOn []string `yaml:"dependsOn,omitempty,flow"`
	Adopt     bool     `yaml:"adopt,omitempty"`
	// Comment heads the file.
	Comment string `yaml:"-"`
}

// Chart is the chart key of release.yaml.
type Chart struct {
	Path    string `yaml:"path,omitempty"`
	Repo    string `yaml:"repo,omitempty"`
	Name    string `yaml:"name,omitempty"`
	Version string `yaml:"version,omitempty"`
	Digest  string `yaml:"digest,omitempty"`
}

// addTo puts release.yaml into a release's folder. It leaves out a name that the folder gives.
func (r Release) addTo(files Files, dir string) (err error) {
	if r.Name == path.Base(dir) {
		r.Name = ""
	}
	files[path.Join(dir, "release.yaml")], err = Encode(r, r.Comment)
	return err
}

// Encode writes a file in the layout of the others, below a comment.
func Encode(content any, comment string) ([]byte, error) {
	var node yaml.Node
	if err := node.Encode(content); err != nil {
		return nil, err
	}
	node.HeadComment = comment
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&node); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}
