package chart

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/secrets"
)

// What a release of manifests shows as its chart.
const (
	manifestsName    = "manifests"
	manifestsVersion = "0.0.0"
)

// Decrypter returns the plain text of a sops file, or placeholders for it.
type Decrypter = func(name string, data []byte) ([]byte, error)

// gatherer collects the files of a release of manifests.
type gatherer struct {
	*reader
	decrypt Decrypter
	plain   map[string][]byte
	// public stands for each file in the digest, which must say nothing about a secret.
	public map[string][]byte
	// followed holds the kustomizations and configuration files whose references are collected.
	followed map[string]bool
}

// Manifests returns the YAML and JSON files at or below dir, and the
// kustomizations there with all that they refer to. The result may hold
// secrets, so it is never cached.
func (s *Store) Manifests(_ context.Context, files gitsource.Files, dir string, decrypt Decrypter) (*Package, error) {
	g := &gatherer{
		reader: newReader(files, dir), decrypt: decrypt,
		plain: map[string][]byte{}, public: map[string][]byte{}, followed: map[string]bool{},
	}
	manifests, err := g.gather()
	if err != nil {
		return nil, asFailure(err)
	}
	if len(manifests) == 0 {
		return nil, failure.New(failure.Source, "the folder has no YAML or JSON file").At(dir, 0)
	}
	pkg := &Package{Name: manifestsName, Version: manifestsVersion, Dir: dir, Manifests: manifests}
	// Names are relative to dir, so that a folder that moves keeps its digest.
	public := []File{{Data: []byte(strings.Join(relativeTo(dir, manifests), "\n"))}}
	names := slices.Sorted(maps.Keys(g.plain))
	for i, relative := range relativeTo(dir, names) {
		pkg.Files = append(pkg.Files, File{Name: names[i], Data: g.plain[names[i]], Origin: names[i]})
		public = append(public, File{Name: relative, Data: g.public[names[i]]})
	}
	slices.SortFunc(public, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	pkg.Digest = digestFiles(public)
	return pkg, nil
}

func relativeTo(dir string, names []string) []string {
	relative := make([]string, len(names))
	for i, name := range names {
		relative[i], _ = filepath.Rel(dir, name) // both are relative to the root
	}
	return relative
}

func (g *gatherer) gather() (manifests []string, err error) {
	take := func(name string, isDir bool) error {
		name = path.Join(g.dir, name)
		if !isDir {
			data, err := g.add(name)
			if isReleaseFile(name, data) {
				delete(g.plain, name)
			} else {
				manifests = append(manifests, name)
			}
			return err
		}
		found, err := g.addKustomization(name, false)
		if found && err == nil {
			manifests = append(manifests, name)
			return fs.SkipDir
		}
		return err
	}
	top, err := g.stat(g.dir)
	if err != nil {
		return nil, err
	}
	isDir := top.Kind != gitsource.File
	if err = take("", isDir); err == nil && isDir {
		err = g.walk(g.dir, isNoManifest, take)
	}
	if errors.Is(err, fs.SkipDir) {
		err = nil
	}
	return manifests, err
}

func isNoManifest(name string, isDir bool) bool {
	isData := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
	return strings.HasPrefix(path.Base(name), ".") || !isDir && !isData
}

// isReleaseFile tells kedge's own release.yaml, which `manifests: .` comes across, from a project's manifests of that name.
func isReleaseFile(name string, data []byte) bool {
	return strings.TrimSuffix(path.Base(name), path.Ext(name)) == "release" && regexp.MustCompile(`(?m)^"?manifests"?:`).Match(data)
}

// add reads a file once, and decrypts it if it is encrypted.
func (g *gatherer) add(name string) ([]byte, error) {
	if data, ok := g.plain[name]; ok {
		return data, nil
	}
	data, err := g.read(name)
	if err != nil {
		return nil, err
	}
	g.public[name] = data
	if secrets.IsEncrypted(data) {
		if g.public[name], err = withoutKeys(name, data); err != nil {
			return nil, err
		}
		if data, err = g.decrypt(name, data); err != nil {
			return nil, err
		}
	}
	g.plain[name] = data
	return data, nil
}

// withoutKeys is what of a sops file changes with its content and not with
// `sops updatekeys`: its ciphertexts, and the text around them.
func withoutKeys(name string, data []byte) ([]byte, error) {
	document, err := secrets.Placeholders(name, data)
	if err != nil {
		return nil, err
	}
	lines := bytes.FieldsFunc(document.Plain, func(r rune) bool { return r == '\n' })
	return bytes.Join(append(secrets.Ciphertexts(data), lines...), []byte("\n")), nil
}
