package manifest

import "encoding/json"

// IsDefinition reports whether the object is a CustomResourceDefinition.
func (id ID) IsDefinition() bool {
	return id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}

// Definition is the type that a CustomResourceDefinition adds to a cluster.
type Definition struct {
	Group, Scope string
	Names        struct{ Kind string }
	Versions     []struct {
		Name   string
		Served bool
	}
}

// Definition reports false for an object of another kind, and for a malformed one.
func (o Object) Definition() (Definition, bool) {
	var crd struct{ Spec Definition }
	if !o.ID.IsDefinition() || json.Unmarshal(o.JSON, &crd) != nil {
		return Definition{}, false
	}
	return crd.Spec, true
}
