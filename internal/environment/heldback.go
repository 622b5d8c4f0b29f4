package environment

import (
	"path"
	"slices"

	"kedge/internal/gitsource"
)

// HeldBack lists the files whose changes the release's pin holds back: those
// that it uses, or would use, and that were added, changed or removed since.
// With also it covers paths that only resolving shows, such as those that a
// template computes. Without a pin it lists nothing.
func (e *Environment) HeldBack(r *Release, also ...string) []string {
	if r.Pin == "" {
		return nil
	}
	return r.Changes(e.Repository.Snapshot, also...)
}

// Changes is HeldBack for any other view of the repository, and any release.
func (r *Release) Changes(head gitsource.Files, also ...string) []string {
	paths := slices.Concat(r.Paths(), r.sourcePaths(), also)
	if r.base != "" {
		shared, _ := stems(r.Cluster)
		entries, _ := head.ReadDir(r.base) // a missing folder adds no layer
		for _, entry := range entries {
			if name := path.Join(r.base, entry.Name); slices.Contains(shared, layerStem(r.base, name)) {
				paths = append(paths, name)
			}
		}
	}
	var changed []string
	for _, name := range paths {
		changed = appendChanges(changed, r.Files, head, r.followOut(name))
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

func appendChanges(changed []string, pinned, head gitsource.Files, name string) []string {
	then, thenErr := pinned.Stat(name)
	now, nowErr := head.Stat(name)
	if idOf(then, thenErr) == idOf(now, nowErr) {
		return changed
	}
	if then.Kind != gitsource.Dir && now.Kind != gitsource.Dir {
		return append(changed, name)
	}
	// A side that is no folder lists as empty.
	before, _ := pinned.ReadDir(name)
	after, _ := head.ReadDir(name)
	for _, pair := range pairUp(before, after) {
		child := path.Join(name, pair.name)
		switch {
		case pair.then == pair.now:
		case isPlain(pair.then) && isPlain(pair.now):
			changed = appendChanges(changed, pinned, head, child)
		default:
			changed = append(changed, child)
		}
	}
	return changed
}
