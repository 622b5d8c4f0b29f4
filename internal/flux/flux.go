// Package flux finds the HelmReleases of Flux, for adoption and import.
package flux

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kedge/internal/cluster"
	"kedge/internal/revision"
)

// HelmRelease is one of Flux's objects of that kind.
type HelmRelease struct{ *unstructured.Unstructured }

func (h HelmRelease) spec(field string) string {
	value, _, _ := unstructured.NestedString(h.Object, "spec", field)
	return value
}

// Key names the Helm release, by the namespace of its objects.
func (h HelmRelease) Key() revision.Key {
	name := h.GetName()
	if target := h.spec("targetNamespace"); target != "" {
		name = target + "-" + name
	}
	name = cmp.Or(h.spec("releaseName"), name)
	// Only the history tells how Flux shortened a long name.
	if history, _, _ := unstructured.NestedSlice(h.Object, "status", "history"); len(history) > 0 {
		latest, _ := history[0].(map[string]any)
		recorded, _ := latest["name"].(string)
		name = cmp.Or(recorded, name)
	}
	return revision.Key{Namespace: cmp.Or(h.spec("targetNamespace"), h.GetNamespace()), Name: name}
}

// StorageKey names the Helm release, by the namespace of its revisions.
func (h HelmRelease) StorageKey() revision.Key {
	return revision.Key{Namespace: cmp.Or(h.spec("storageNamespace"), h.GetNamespace()), Name: h.Key().Name}
}

// Suspended reports that Flux neither reconciles the release nor would uninstall it.
func (h HelmRelease) Suspended() bool {
	suspended, _, _ := unstructured.NestedBool(h.Object, "spec", "suspend")
	return suspended
}

// HelmReleases returns those that deploy to this cluster. If it can't be listed as a whole, the namespaces are.
func HelmReleases(ctx context.Context, client *cluster.Client, namespaces ...string) ([]HelmRelease, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	resource, served := catalog.Resource(schema.GroupVersionKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"})
	if !served {
		return nil, nil
	}
	var releases []HelmRelease
	list := func(namespace string) error {
		return client.List(ctx, cluster.Query{Resource: resource, Namespace: namespace}, func(object *unstructured.Unstructured) {
			if _, remote, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "kubeConfig"); !remote {
				releases = append(releases, HelmRelease{object})
			}
		})
	}
	if err = list(""); apierrors.IsForbidden(err) {
		for _, namespace := range namespaces {
			if err = list(namespace); err != nil {
				break
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("list Flux's HelmReleases: %w", err)
	}
	return releases, nil
}
