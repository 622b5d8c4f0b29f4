// Package ownership is the single-writer rule: which release an object belongs
// to, who may write each field, and what may never be deleted. It only decides.
// Syncs, repairs and previews all ask it, and act on its answers.
package ownership

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/revision"
)

// The marks by which Helm knows its objects.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	hookAnnotation      = "helm.sh/hook"
)

// markPaths lead to the marks that say whose an object is.
var markPaths = []Path{
	fieldPath("metadata", "annotations", nameAnnotation),
	fieldPath("metadata", "annotations", namespaceAnnotation),
	fieldPath("metadata", "labels", revision.OwnerLabel),
}

// Owner is a release and the id of its environment.
type Owner struct {
	// ID is empty on an object of Helm's, and on one that kedge kept and let go of.
	ID      string
	Release revision.Key
}

// OwnerOf reads an object's marks. An object that is nobody's has the zero Owner.
func OwnerOf(object *unstructured.Unstructured) Owner {
	text := func(group, key string) string {
		value, _, _ := unstructured.NestedString(object.Object, "metadata", group, key)
		return value
	}
	return Owner{
		ID:      text("labels", revision.OwnerLabel),
		Release: revision.Key{Namespace: text("annotations", namespaceAnnotation), Name: text("annotations", nameAnnotation)},
	}
}

// Mark labels an object as the owner's, the way Helm does, and for kedge's watches.
func (o Owner) Mark(object *unstructured.Unstructured) {
	add := func(group string, marks map[string]any) {
		metadata := object.Object["metadata"].(map[string]any) // a parsed object has a name
		if existing, has := metadata[group].(map[string]any); has {
			maps.Copy(existing, marks)
		} else {
			metadata[group] = marks
		}
	}
	add("labels", map[string]any{managedByLabel: "Helm", revision.OwnerLabel: o.ID})
	add("annotations", map[string]any{nameAnnotation: o.Release.Name, namespaceAnnotation: o.Release.Namespace})
}

// copyMarks puts an object's marks on another. They are never ceded, for kedge sees no object that lacks them.
func copyMarks(to, from map[string]any) {
	for _, mark := range markPaths {
		if value, marked := lookup(from, mark); marked {
			assign(to, mark, value)
		}
	}
}

// Holds reports whether a live object is the owner's to change or delete.
func (o Owner) Holds(live *unstructured.Unstructured) bool {
	marks := OwnerOf(live)
	return marks.Release == o.Release && (marks.ID == o.ID || marks.ID == "")
}
