package promote

import (
	"maps"
	"path"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
	"kedge/internal/secrets"
)

// sharedChanges lists the files that a pin covers for the release, and that differ in another view of the repository.
func (v variants) sharedChanges(view gitsource.Files, also ...string) []string {
	var changed []string
	for _, release := range v {
		changed = append(changed, release.Changes(view, also...)...)
	}
	slices.Sort(changed)
	return slices.DeleteFunc(slices.Compact(changed), func(name string) bool {
		if environment.Within(path.Dir(v[0].Dir), name) {
			return true
		}
		before, _ := v[0].Files.ReadFile(name) // what can't be read counts as changed
		after, _ := view.ReadFile(name)
		return secrets.IsEncrypted(before) || secrets.IsEncrypted(after)
	})
}

func withThePin(shared []string) Move { return Move{What: "with the pin: " + list(shared)} }

// warnOfReaders names the releases that read a changed file of another's folder, and returns
// the folders of those. The environment is as it was before the change.
func (p *Plan) warnOfReaders(env *loaded, files changes) (readers []string) {
	for _, folder := range slices.Sorted(maps.Keys(env.folders)) {
		release := env.folders[folder]
		for _, name := range release.paths() {
			if _, changed := files[name]; changed && !environment.Within(release[0].Dir, name) {
				p.warn("%s changes too, for it reads %s", release[0].Target(), name)
				readers = append(readers, folder)
				break
			}
		}
	}
	return readers
}
