package promote

import (
	"slices"

	"kedge/internal/environment"
	"kedge/internal/secrets"
)

// inputs tells the files that either state reads, or is broken by, from the notes and
// scripts beside them and from the layers of a cluster that only one of the states has.
func (r *restoration) inputs() func(name string) bool {
	var named, ofOtherClusters []string
	for _, release := range slices.Concat(r.now.releases, r.then.releases) {
		if r.now.hasClusterOf(release) && r.then.hasClusterOf(release) || !r.now.sharesCluster(r.then) {
			named = append(named, release.Paths()...)
		} else {
			ofOtherClusters = append(ofOtherClusters, release.Paths()...)
		}
	}
	used := slices.Concat(named, r.now.reads, r.then.reads)
	if now, then := r.now.release(), r.then.release(); now.Chart.Path != now.Dir && then.Chart.Path != then.Dir {
		// Manifests in the folder itself read only some of its files.
		used = slices.DeleteFunc(used, func(read string) bool { return environment.Within(read, now.Dir) || environment.Within(read, then.Dir) })
	}
	return func(name string) bool {
		if slices.Contains(ofOtherClusters, name) {
			return slices.Contains(named, name)
		}
		return environment.MustBeUsed(name) || slices.ContainsFunc(used, func(read string) bool { return environment.Within(read, name) })
	}
}

// isSecret goes by a file's name only for a layer, since manifests and charts may give theirs any.
func (r *restoration) isSecret(name string, data []byte) bool {
	return secrets.IsEncrypted(data) || slices.ContainsFunc(slices.Concat(r.now.releases, r.then.releases), func(release *environment.Release) bool {
		return slices.ContainsFunc(release.Layers, func(layer environment.Layer) bool { return layer.Path == name && layer.IsSecret() })
	})
}
