// Package chart finds what a release is made from: a Helm chart in the Git
// repository, in a chart repository or in an OCI registry, or a folder of
// manifests. It gathers and verifies files; package render gives them meaning.
package chart

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Ref names a chart: by Path, or by Repo, Name and Version.
type Ref struct {
	Path    string // from the Git repository's root
	Repo    string // http(s):// or oci://
	Name    string
	Version string // exact
	Digest  string // optional: of the archive, or of its OCI manifest
}

// MaxSize bounds a package's files, and an archive both packed and unpacked.
const MaxSize = 50 << 20

// Package is a chart or a set of manifests. It is immutable and shared.
type Package struct {
	Name       string
	Version    string
	AppVersion string
	// Digest is "sha256:…". It changes exactly when the content does, and is safe to print.
	Digest string
	// Dir is the package's path in the Git repository, or empty for a fetched chart.
	Dir string
	// Files are named from the chart's folder, and for manifests from the
	// repository's root. A packed chart has an Archive instead.
	Files   []File
	Archive []byte
	// Manifests is empty for a chart. Otherwise it lists what to take as it is:
	// names of Files, and folders that hold a kustomization.
	Manifests []string
}

// File is one file of a package.
type File struct {
	Name string
	Data []byte
	// Origin is the file's path in the Git repository, if it has one.
	Origin string
}

// Size is about the memory that the package takes.
func (p *Package) Size() int {
	size := len(p.Archive)
	for _, file := range p.Files {
		size += len(file.Name) + len(file.Data) + len(file.Origin)
	}
	return size
}

// Parse loads a chart with Helm's loader. Each call parses it anew, so the caller
// may change all of the result but the files' bytes.
func (p *Package) Parse() (*chartv2.Chart, error) {
	if p.Archive != nil {
		return loader.LoadArchive(bytes.NewReader(p.Archive))
	}
	files := make([]*archive.BufferedFile, len(p.Files))
	for i, file := range p.Files {
		files[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
	}
	return loader.LoadFiles(files)
}

func digestOf(data []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

// digestFiles hashes names and contents, in the order given.
func digestFiles(files []File) string {
	hash := sha256.New()
	for _, file := range files {
		hash.Write(fmt.Appendf(nil, "%q %d\n", file.Name, len(file.Data)))
		hash.Write(file.Data)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}
