package diff

import (
	"cmp"

	"kedge/internal/mask"
)

// Manifests compares the objects that two revisions of a release in that namespace stored. Either may be empty.
func Manifests(before, after, namespace string, masker *mask.Masker) ([]Object, error) {
	var old, next rendering
	if err := cmp.Or(old.add(before, false), next.add(after, false)); err != nil {
		return nil, err
	}
	r := &Release{namespace: namespace}
	err := r.compareRenderings(&old, &next, masker)
	return r.Objects, err
}
