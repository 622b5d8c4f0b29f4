// Package chart finds what a release is made from: a Helm chart in the Git
// repository, in a chart repository or in an OCI registry, or a folder of
// manifests. It gathers and verifies files; package render gives them meaning.
package chart

// Ref names a chart: by Path, or by Repo, Name and Version.
type Ref struct {
	Path    string // from the Git repository's root
	Repo    string // http(s):// or oci://
	Name    string
	Version string // exact
	Digest  string // optional: of the archive, or of its OCI manifest
}

// Kind says how a package's files become objects.
type Kind int

// The kinds of package.
const (
	Helm          Kind = iota // templates, rendered by Helm's engine
	Plain                     // YAML files, taken as they are
	Kustomization             // built by kustomize
)

// Package is a chart or a set of manifests. It is immutable and shared.
type Package struct {
	Name       string
	Version    string
	AppVersion string
	// Digest is "sha256:…". It changes exactly when the content does, and is safe to print.
	Digest string
	Kind   Kind
	// Dir is the package's folder in the Git repository, or empty for a fetched chart.
	Dir string
	// Files are named from the chart's folder, and for manifests from the
	// repository's root. A fetched chart has an Archive instead.
	Files   []File
	Archive []byte
}

// File is one file of a package.
type File struct {
	Name string
	Data []byte
	// Origin is the file's path in the Git repository, if it has one.
	Origin string
}
