package diff

import (
	"cmp"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/manifest"
	"kedge/internal/trailer"
)

// view is one environment on one cluster, with its releases paired across the commits.
type view struct {
	head  *environment.Environment
	pairs []*pair
}

// pair is a release in both commits. It is missing from one if it is added or removed.
type pair struct {
	base, head *environment.Release
	reads      []string // what the head's chart and templates use
	result     *Release
}

// newView pairs releases as the cluster knows them, by namespace and name, so that
// a folder may move. A broken release, whose name may be unknown, goes by its folder.
func newView(old []*environment.Release, head *environment.Environment, only string) *view {
	type key struct{ namespace, name string }
	byName, byFolder := map[key]*environment.Release{}, map[string]*environment.Release{}
	for _, base := range old {
		byName[key{base.Namespace, base.Name}], byFolder[base.Folder] = base, base
	}
	v, paired := &view{head: head}, map[*environment.Release]bool{}
	for _, release := range head.Releases {
		base, sameFolder := byName[key{release.Namespace, release.Name}], byFolder[release.Folder]
		if release.Name == "" || sameFolder != nil && (release.Err != nil || sameFolder.Err != nil) {
			base = sameFolder
		}
		paired[base] = true
		v.add(base, release, only)
	}
	for _, base := range old {
		if !paired[base] {
			v.add(base, nil, only)
		}
	}
	slices.SortStableFunc(v.pairs, func(a, b *pair) int { return cmp.Compare(a.result.Release, b.result.Release) })
	return v
}

func (v *view) add(base, head *environment.Release, only string) {
	release := cmp.Or(head, base)
	if only != "" && release.Folder != only && (base == nil || base.Folder != only) {
		return
	}
	result := &Release{Environment: v.head.Name, Release: release.Folder, Cluster: v.head.Cluster, Action: Unchanged, namespace: release.Namespace}
	if base == nil {
		result.Action = Added
	} else if head == nil {
		result.Action = Removed
		if now, err := v.head.Release(base.Folder); err == nil {
			result.warn(Deletion, "release %s/%s will be uninstalled and replaced by %s/%s, once a %s trailer confirms it",
				base.Namespace, base.Name, now.Namespace, now.Name, trailer.ConfirmDelete)
		} else {
			result.warn(Deletion, "the release will be uninstalled")
		}
	}
	v.pairs = append(v.pairs, &pair{base: base, head: head, result: result})
}

// results marks the objects that one release drops and another adds, for those are not deleted.
func (v *view) results() []*Release {
	releases := make([]*Release, len(v.pairs))
	addedBy := map[manifest.ID]string{}
	for i, p := range v.pairs {
		releases[i] = p.result
		for _, object := range p.result.Objects {
			if object.Action == Added && !object.Hook {
				addedBy[placed(object.ID, p.result.namespace)] = p.result.Release
			}
		}
	}
	for _, release := range releases {
		for i, object := range release.Objects {
			if taker := addedBy[placed(object.ID, release.namespace)]; taker != "" && !object.Hook && (object.Action == Removed || object.Action == Kept) {
				release.Objects[i].Action, release.Objects[i].Detail = Moved, "to "+taker
			}
		}
	}
	return releases
}
