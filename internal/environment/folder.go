package environment

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"path"
	"slices"

	"kedge/internal/gitsource"
)

// maxNameLength is Helm's limit for a release name.
const maxNameLength = 53

// folder reads one release folder.
type folder struct {
	*Release
	*scan
	entries, baseEntries []gitsource.Entry
	files                *Recorder
	spec                 releaseSpec
	doc                  *document
}

// readFolder returns nil for a folder that has been read in full and holds no YAML.
func (s *scan) readFolder(entry gitsource.Entry) *Release {
	c := s.config
	f := folder{scan: s, files: Record(s.views.head), Release: &Release{
		Environment: c.Name, Folder: entry.Name, Dir: path.Join(s.dir, entry.Name), Settings: c.defaults,
		Origin: &Origin{Root: c.Repository.Root, Cluster: c.Cluster, Vars: s.vars, folderID: entry.ID},
	}}
	f.Err = f.read()
	if f.Err == nil && f.File == "" && len(f.unused) == 0 {
		return nil
	}
	f.reads = f.files.Footprint().without(func(name string) bool {
		return name == f.Dir || isFileOf(f.Dir, f.entries, name) || isFileOf(f.base, f.baseEntries, name)
	})
	return f.Release
}

// isFileOf reports whether name lies in dir and is no link, so that the id of dir shows every change to it.
func isFileOf(dir string, entries []gitsource.Entry, name string) bool {
	return path.Dir(name) == dir &&
		slices.ContainsFunc(entries, func(e gitsource.Entry) bool { return e.Name == path.Base(name) && e.Kind == gitsource.File })
}

func (f *folder) read() (err error) {
	if f.entries, err = f.files.ReadDir(f.Dir); err != nil {
		return err
	}
	if f.File, err = findYAML(f.Dir, f.entries, "release", ""); err != nil {
		return err
	}
	if f.File == "" {
		if isHidden(f.Folder) {
			return nil
		}
		return f.findUnused()
	}
	if f.doc, err = readDocument(f.files, f.File, &f.spec); err != nil {
		return err
	}
	f.readIdentity()
	f.Settings = f.doc.settings(f.Settings, f.spec.settingsSpec, f.spec.Drift)
	f.DependsOn = f.spec.DependsOn
	for i := range f.DependsOn {
		f.dependsOnLines = append(f.dependsOnLines, f.doc.Line(key{"dependsOn"}.at(i)...))
	}
	if !f.readPin() {
		return f.doc.err()
	}
	known := len(f.doc.errs)
	f.readSource()
	f.readPatches()
	err = f.readLayers()
	misread := slices.ContainsFunc([]string{"chart", "manifests", "values", "patches", "pin"}, func(name string) bool { return f.doc.Misread(name) })
	f.Renderable = f.Name != "" && err == nil && !misread && len(f.doc.errs) == known
	if err == nil && !misread {
		err = f.findUnused()
	}
	return errors.Join(f.doc.err(), err, f.takeFingerprint())
}

func (f *folder) readIdentity() {
	name, namespace := cmp.Or(f.spec.Name, f.Folder), cmp.Or(f.spec.Namespace, f.config.Namespace)
	f.nameLine = f.doc.Line("name")
	const rule = "at most 53 lower-case letters, digits, dashes and dots"
	switch {
	case isDNSName(name, maxNameLength):
	case f.spec.Name == "":
		f.doc.fail(key{"name"}, "the folder's name %q is not a valid release name", name).WithHint("rename the folder or set name: " + rule)
	default:
		f.doc.fail(key{"name"}, "%q is not a valid release name", name).WithHint("use " + rule)
	}
	f.doc.checkNamespace(f.spec.Namespace)
	if f.spec.Namespace == "" && !isNamespace(namespace) {
		f.doc.fail(key{"namespace"}, "the environment's name %q is not a valid namespace", namespace).WithHint("set namespace here or in environment.yaml")
	}
	if isDNSName(name, maxNameLength) && isNamespace(namespace) && !f.doc.Misread("name") && !f.doc.Misread("namespace") {
		f.Name, f.Namespace = name, namespace
	}
}

// readPin switches to the pinned view of the repository, and reports whether there is a view to go on with.
func (f *folder) readPin() bool {
	f.Pin = f.spec.Pin
	view, err := f.views.at(f.Pin)
	if err != nil {
		f.doc.fail(key{"pin"}, "%w", err).WithHint("a pin is the hash of a commit in this branch's history (a shallow clone may lack it); set it with kedge pin")
		return false
	}
	f.files.files = view
	return true
}

func (f *folder) takeFingerprint() error {
	var vars map[string]any
	if slices.ContainsFunc(f.Layers, Layer.IsTemplate) {
		vars = f.Vars
	}
	encoded, err := json.Marshal([]any{f.Dir, f.Cluster, f.Name, f.Namespace, f.Chart, f.Manifests, f.Layers, f.Patches, f.Settings.CRDs, vars})
	sum := sha256.Sum256(encoded)
	copy(f.Fingerprint[:], sum[:])
	return err
}
