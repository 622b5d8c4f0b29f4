// Package scaffold makes the files of a new environment or release. It writes
// nothing itself, so that callers can commit, print or save them.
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

// Chart is the chart key of release.yaml. A chart.Ref converts to it.
type Chart struct {
	Path    string `yaml:"path,omitempty"`
	Repo    string `yaml:"repo,omitempty"`
	Name    string `yaml:"name,omitempty"`
	Version string `yaml:"version,omitempty"`
	Digest  string `yaml:"digest,omitempty"`
}

// Files returns the release.yaml for a release's folder. It leaves out a name that the folder gives.
func (r Release) Files(dir string) (Files, error) {
	if r.Name == path.Base(dir) {
		r.Name = ""
	}
	text, err := Encode(r, r.Comment)
	return Files{path.Join(dir, "release.yaml"): text}, err
}

// Environment is what a new environment.yaml says.
type Environment struct {
	Format      int    `yaml:"format"`
	ID          string `yaml:"id,omitempty"`
	Namespace   string `yaml:"namespace,omitempty"`
	PromoteFrom string `yaml:"promoteFrom,omitempty"`
	// Comment heads the file.
	Comment string `yaml:"-"`
}

// Files returns the environment.yaml for an environment's folder.
func (e Environment) Files(dir string) (Files, error) {
	e.Format = 1
	text, err := Encode(e, e.Comment)
	return Files{path.Join(dir, "environment.yaml"): text}, err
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
