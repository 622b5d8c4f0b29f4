package inputs

import (
	"path"
	"slices"

	"kedge/internal/gitsource"
)

// withoutFile leaves one file out of its folder's listing, so that manifests may lie beside release.yaml.
type withoutFile struct {
	gitsource.Files
	name string
}

func (w withoutFile) ReadDir(dir string) ([]gitsource.Entry, error) {
	entries, err := w.Files.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry gitsource.Entry) bool { return path.Join(dir, entry.Name) == w.name }), err
}
