package environment

import (
	"path"
	"slices"
	"sync"

	"kedge/internal/chart"
)

// Paths lists the files and folders that the release is known to read without loading its chart.
func (r *Release) Paths() []string {
	paths := r.uses()
	if source := r.Chart.Path + r.Manifests; source != "" {
		paths = append(paths, source)
	}
	return paths
}

// uses lists the single files that the release names.
func (r *Release) uses() []string {
	used := slices.Clone(r.mentions)
	for _, layer := range r.Layers {
		used = append(used, layer.Path)
	}
	for _, patch := range r.Patches {
		used = append(used, patch.File)
	}
	return used
}

type sourceKey struct{ pin, chart, manifests string }

// sourcePaths lists what the chart or the manifests draw on outside their own
// folder or by a link, such as a library chart or a kustomization's base.
func (r *Release) sourcePaths() []string {
	source := r.Chart.Path + r.Manifests
	if source == "" {
		return nil
	}
	list, _ := r.seenIn.sources.LoadOrStore(sourceKey{r.Pin, r.Chart.Path, r.Manifests}, sync.OnceValue(func() []string {
		files := Record(r.Files)
		if r.Manifests != "" {
			chart.VisitManifests(files, source)
		} else {
			chart.VisitChart(files, source)
		}
		return slices.DeleteFunc(files.Footprint().Paths(), func(name string) bool {
			direct, _ := r.seenIn.snapshot.RealPath(name) // what is absent is no link
			return Within(source, name) && (direct == name || direct == "")
		})
	}))
	return list.(func() []string)()
}

// followOut returns the shared path that a link in the environment's folder leads to, and any other path as it is.
func (r *Release) followOut(name string) string {
	if !Within(path.Dir(r.Dir), name) {
		return name
	}
	if direct, err := r.seenIn.snapshot.RealPath(name); err == nil && !Within(r.seenIn.dir, direct) {
		return direct
	}
	return name
}
