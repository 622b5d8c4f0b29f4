// Package manifest holds rendered Kubernetes objects in a compact form and
// reads them from the YAML stream that Helm stores.
package manifest

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// ID names an object. It has no API version, for an object stays the same across them.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns the ID of an unstructured object.
func IDOf(u *unstructured.Unstructured) ID {
	return ID{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

// String reads as "Service shop/web".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// GroupKind returns the ID's type.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// Compare orders IDs by kind, namespace, name and group.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name), cmp.Compare(id.Group, other.Group))
}

// Object is one rendered object. It is immutable.
type Object struct {
	// ID has the namespace as written, which may be empty, until the object is placed in a cluster.
	ID      ID
	Version string
	// Source is the template that rendered the object, if the stream says so.
	Source string
	// JSON has sorted keys, so equal objects have equal bytes.
	JSON []byte
}

// FromUnstructured encodes u.
func FromUnstructured(u *unstructured.Unstructured, source string) (Object, error) {
	encoded, err := json.Marshal(u.Object)
	return Object{ID: IDOf(u), Version: u.GroupVersionKind().Version, Source: source, JSON: encoded}, err
}

// GroupVersionKind returns the object's type as written.
func (o Object) GroupVersionKind() schema.GroupVersionKind {
	return o.ID.GroupKind().WithVersion(o.Version)
}

// Unstructured decodes a copy that the caller may change.
func (o Object) Unstructured() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	if err := json.Unmarshal(o.JSON, &u.Object); err != nil {
		panic("manifest: an Object holds invalid JSON: " + o.ID.String())
	}
	return u
}
