// Package apply writes and deletes single objects, by server-side apply and
// within the single-writer rule. Syncs and repairs both go through it.
package apply

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
)

// Object is a rendered object as it is sent: with its namespace and its owner's marks.
type Object struct {
	manifest.Object
	// Resource has no Plural if the cluster doesn't serve the kind.
	Resource cluster.Resource
}

// Served reports whether the cluster knows the object's kind and version.
func (o Object) Served() bool { return o.Resource.Plural != "" }

// Place makes rendered objects ready to send, in the same order. Of two with one
// name the later counts, as in Helm. An owner without an id leaves them unmarked.
func Place(rendered []manifest.Object, catalog *cluster.Catalog, owner ownership.Owner) ([]Object, error) {
	decoded := make([]*unstructured.Unstructured, len(rendered))
	for i, object := range rendered {
		// The client would refuse to send these, with an error that passes for one of the network.
		if faults := slices.Concat(rest.IsValidPathSegmentName(object.ID.Name), rest.IsValidPathSegmentName(object.ID.Namespace)); len(faults) > 0 {
			return nil, failure.New(failure.Template, "%s: %s: a name or namespace %s", object.Source, object.ID, faults[0])
		}
		decoded[i] = object.Unstructured()
		decoded[i].SetNamespace(Locate(object.ID, catalog, owner.Release.Namespace).Namespace)
		normalize(decoded[i])
		if owner.ID != "" {
			owner.Mark(decoded[i])
		}
	}
	mergeRepeatedItems(decoded)
	objects := make([]Object, 0, len(rendered))
	positions := map[manifest.ID]int{}
	for i, each := range decoded {
		encoded, err := manifest.FromUnstructured(each, rendered[i].Source)
		if err != nil {
			return nil, err
		}
		object := Object{Object: encoded}
		object.Resource, _ = catalog.Resource(encoded.GroupVersionKind())
		if at, repeated := positions[object.ID]; repeated {
			objects[at] = object
			continue
		}
		positions[object.ID] = len(objects)
		objects = append(objects, object)
	}
	return objects, nil
}

// Locate gives a rendered object's ID the namespace that it has in the cluster.
func Locate(id manifest.ID, catalog *cluster.Catalog, namespace string) manifest.ID {
	if resource, served := catalog.Resource(id.GroupKind().WithVersion("")); served && !resource.Namespaced {
		id.Namespace = ""
	} else if id.Namespace == "" {
		id.Namespace = namespace
	}
	return id
}

// Unserved returns an error for each kind among the objects that the cluster doesn't serve.
func Unserved(objects []Object, catalog *cluster.Catalog) error {
	var problems []error
	var told []string
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if object.Served() || slices.Contains(told, kind.String()) {
			continue
		}
		told = append(told, kind.String())
		problem := failure.New(failure.API, "%s: the cluster doesn't serve %s in %s", object.ID, kind.Kind, kind.GroupVersion()).Retry()
		switch other, served := catalog.Resource(kind.GroupKind().WithVersion("")); {
		case served:
			problem = problem.WithHint("it serves %s", other.GroupVersion())
		case catalog.Unavailable(kind.Group):
			problem = problem.WithHint("the aggregated API %s is down", kind.Group)
		default:
			problem = problem.WithHint("if another release installs its CRD, name that release in dependsOn")
		}
		problems = append(problems, problem)
	}
	return errors.Join(problems...)
}

// IDs returns the IDs of objects, in order.
func IDs(objects []Object) []manifest.ID {
	ids := make([]manifest.ID, len(objects))
	for i, object := range objects {
		ids[i] = object.ID
	}
	return ids
}
