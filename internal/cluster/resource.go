package cluster

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Resource is a kind as the API server serves it at one version.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// Unwatchable kinds can be written but neither awaited nor guarded.
	Unwatchable  bool
	metadataOnly bool
}

// The resources that kedge itself relies on.
var (
	Namespaces  = builtIn("", "v1", "Namespace", "namespaces", false)
	Secrets     = builtIn("", "v1", "Secret", "secrets", true)
	Pods        = builtIn("", "v1", "Pod", "pods", true)
	Events      = builtIn("", "v1", "Event", "events", true)
	Claims      = builtIn("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true)
	Autoscalers = builtIn("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true)
	Definitions = builtIn("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", false)
)

func builtIn(group, version, kind, plural string, namespaced bool) Resource {
	return Resource{Group: group, Version: version, Kind: kind, Plural: plural, Namespaced: namespaced}
}

// Metadata returns the same resource, whose answers hold the objects' metadata alone.
func (r Resource) Metadata() Resource {
	r.metadataOnly = true
	return r
}

func (r Resource) accept(request *rest.Request, metadataType string) *rest.Request {
	if r.metadataOnly {
		return request.SetHeader("Accept", metadataType)
	}
	return request
}

// typed sets the kind, which list items and metadata-only answers lack.
func (r Resource) typed(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object != nil {
		object.SetGroupVersionKind(r.GroupVersionKind)
	}
	return object
}

// DefinedBy returns the resources that a CustomResourceDefinition serves.
func DefinedBy(definition *unstructured.Unstructured) []Resource {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(definition.Object, path...)
		return value
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	list, _ := versions.([]any)
	var resources []Resource
	for _, item := range list {
		version, _ := item.(map[string]any)
		if name, _ := version["name"].(string); version["served"] == true {
			resources = append(resources, builtIn(text("spec", "group"), name, text("spec", "names", "kind"),
				text("spec", "names", "plural"), text("spec", "scope") == "Namespaced"))
		}
	}
	return resources
}
