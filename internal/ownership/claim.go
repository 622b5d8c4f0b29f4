package ownership

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// Claim is a release's wish to write an object that exists already.
type Claim struct {
	Owner Owner
	Live  *unstructured.Unstructured
	Adopt bool
	// Hook says that the release renders the object as a hook.
	Hook bool
	// Applied says that the release's own revision applied the object.
	Applied bool
	// StillRendered says that the release which the object is marked with, of the same id, renders it too.
	StillRendered bool
}

// Refusal returns nil if the release may have the object.
func (c Claim) Refusal() error {
	marks, id := OwnerOf(c.Live), manifest.IDOf(c.Live)
	annotations := c.Live.GetAnnotations()
	refuse := func(format string, args ...any) *failure.Error {
		return failure.New(failure.Ownership, "%s "+format, append([]any{id}, args...)...).Retry()
	}
	const adoptHint = "set adopt: true in release.yaml to take it over"
	switch {
	case c.Owner.Holds(c.Live):
		return nil
	case marks.Release == c.Owner.Release && annotations[hookAnnotation] != "":
		return nil // a hook that the release left behind when another id had it
	case c.Applied && !markedByRelease(c.Live):
		return nil // somebody stripped or edited the marks, or recreated the object: that is drift
	case marks.ID != "" && marks.ID != c.Owner.ID && marks.Release.Name != "":
		return refuse("belongs to release %s of the environment with id %s", marks.Release, marks.ID).
			WithHint("an object can be in one release only: rename it, or remove it from the other")
	case marks.ID == c.Owner.ID && c.StillRendered:
		return refuse("belongs to release %s, which still renders it", marks.Release).
			WithHint("an object can be in one release only: rename it, or remove it from the other")
	case marks.ID == c.Owner.ID && !c.Applied, c.Adopt && !c.Applied:
		return nil
	case c.Hook && annotations[hookAnnotation] != "":
		return nil // Helm leaves hooks behind unmarked
	case marks.Release.Name != "":
		return refuse("belongs to Helm release %s", releaseName(marks.Release, c.Owner.Release)).WithHint(adoptHint)
	case id.GroupKind() == cluster.Namespaces.GroupKind() && annotations[cluster.CreatedAnnotation] != "":
		return nil
	default:
		return refuse("exists already and belongs to no release").WithHint(adoptHint)
	}
}

func releaseName(key, seenFrom revision.Key) string {
	if key.Namespace == seenFrom.Namespace {
		return key.Name
	}
	return key.String()
}

// markedByRelease reports marks that a release tool wrote, as against a person's edit of them.
func markedByRelease(live *unstructured.Unstructured) bool {
	marks := OwnerOf(live)
	if marks.Release.Name == "" || marks.Release.Namespace == "" {
		return false
	}
	fields := readManagers(live)
	for _, mark := range markPaths {
		if writer := fields.writerOf(mark); writer != nil && writer.role == person && !isHelm(writer.Manager) {
			return false
		}
	}
	return true
}
