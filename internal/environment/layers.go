package environment

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"kedge/internal/gitsource"
)

// IsTemplate reports whether the layer is a Go template.
func (l Layer) IsTemplate() bool { return strings.HasSuffix(l.Path, templateSuffix) }

// IsSecret reports whether the layer's name promises that it is encrypted.
func (l Layer) IsSecret() bool {
	name := path.Base(l.Path)
	return strings.HasPrefix(name, "secrets.") || strings.Contains(name, ".sops.")
}

// stems returns the names of the conventional layers without their extension, in the order in which they merge.
func stems(cluster string) (shared, own []string) {
	if cluster == "" {
		return []string{"values"}, []string{"values", "version", "secrets", "secrets.sops"}
	}
	values, secrets := "values."+cluster, "secrets."+cluster
	return []string{"values", values}, []string{"values", values, "version", "secrets", "secrets.sops", secrets, secrets + ".sops"}
}

func (f *folder) readLayers() error {
	switch {
	case f.spec.Manifests != "":
		if len(f.spec.Values) > 0 {
			f.doc.fail(key{"values"}, "manifests take no values").WithHint("change them with patches:, or use a chart")
		}
	case f.spec.Values != nil:
		f.readListedLayers()
	default:
		return f.readConventionalLayers()
	}
	return nil
}

func (f *folder) readListedLayers() {
	for i, written := range f.spec.Values {
		at := key{"values"}.at(i)
		located, entry, exists := f.locate(at, written)
		if exists && entry.Kind != gitsource.File {
			f.doc.fail(at, "%s is a folder", located).WithHint("list each values file")
		} else if exists {
			f.Layers = append(f.Layers, Layer{Path: located, ID: entry.ID})
		}
	}
}

func (f *folder) readConventionalLayers() (err error) {
	shared, own := stems(f.Cluster)
	f.base = path.Join(f.config.Repository.Base(), f.Folder)
	if f.baseEntries, err = f.files.ReadDir(f.base); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(f.addLayers(f.base, f.baseEntries, shared), f.addLayers(f.Dir, f.entries, own))
}

func (f *folder) addLayers(dir string, entries []gitsource.Entry, stems []string) error {
	var errs []error
	for _, stem := range stems {
		for _, suffix := range []string{"", templateSuffix} {
			name, err := findYAML(dir, entries, stem, suffix)
			errs = append(errs, err)
			if name == "" {
				continue
			}
			entry, err := f.files.Stat(name)
			if err != nil {
				errs = append(errs, err)
			}
			f.Layers = append(f.Layers, Layer{Path: name, ID: entry.ID})
		}
	}
	return errors.Join(errs...)
}
