package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kedge/internal/cluster"
	"kedge/internal/render"
	"kedge/internal/revision"
)

// helmRelease is the part of Flux's HelmRelease that has a meaning in kedge, or whose loss would change the release.
type helmRelease struct {
	Metadata revision.Key
	Spec     struct {
		ReleaseName, TargetNamespace, StorageNamespace string
		Chart                                          struct{ Spec chartSpec }
		ChartRef                                       reference
		DependsOn                                      []reference
		Timeout                                        string
		MaxHistory                                     int
		ServiceAccountName                             string
		Install, Upgrade                               action
		Values                                         map[string]any
		ValuesFrom                                     []reference
		KubeConfig, CommonMetadata                     json.RawMessage
		DriftDetection                                 struct {
			Mode   string
			Ignore []struct {
				Paths  []string
				Target render.Selector
			}
		}
		PostRenderers []struct {
			Kustomize struct {
				Patches                                        []patch
				Images, PatchesStrategicMerge, PatchesJSON6902 []json.RawMessage
			}
		}
	}
	Status struct{ History []struct{ Name string } }
}

type reference struct{ Kind, Namespace, Name string }

type chartSpec struct {
	Chart       string
	SourceRef   reference
	ValuesFiles []string
}

type action struct {
	DisableWait, DisableHooks bool
	CRDs                      string
	Remediation               struct {
		Retries              int
		RemediateLastFailure bool
	}
}

// own names the HelmRelease itself.
func (h *helmRelease) own() revision.Key { return h.Metadata }

// key names the Helm release, by the namespace of its objects.
func (h *helmRelease) key() revision.Key {
	name := h.Metadata.Name
	switch {
	case len(h.Status.History) > 0: // it also tells how Flux shortened a long name
		name = h.Status.History[0].Name
	case h.Spec.ReleaseName != "":
		name = h.Spec.ReleaseName
	case h.Spec.TargetNamespace != "":
		name = h.Spec.TargetNamespace + "-" + name
	}
	return revision.Key{Namespace: cmp.Or(h.Spec.TargetNamespace, h.Metadata.Namespace), Name: name}
}

func (h *helmRelease) hasSecretValues() bool {
	return slices.ContainsFunc(h.Spec.ValuesFrom, func(from reference) bool { return from.Kind == "Secret" })
}

// listHelmReleases returns those for this cluster, by the namespace and name under which Helm stores them.
// Namespaces are used if the whole cluster can't be listed.
func listHelmReleases(ctx context.Context, client *cluster.Client, namespaces []string) (map[revision.Key]*helmRelease, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	resource, served := catalog.Resource(schema.GroupVersionKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"})
	if !served {
		return nil, nil
	}
	var objects []*unstructured.Unstructured
	list := func(namespace string) error {
		return client.List(ctx, cluster.Query{Resource: resource, Namespace: namespace}, func(u *unstructured.Unstructured) { objects = append(objects, u) })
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
	found := map[revision.Key]*helmRelease{}
	for _, object := range objects {
		h := &helmRelease{}
		if err := decode(object, h); err != nil {
			return nil, err
		}
		if h.Spec.KubeConfig == nil {
			found[revision.Key{Namespace: cmp.Or(h.Spec.StorageNamespace, h.Metadata.Namespace), Name: h.key().Name}] = h
		}
	}
	return found, nil
}

// decode goes through JSON, so that numbers are floats as in Helm's stored values.
func decode(object *unstructured.Unstructured, into any) error {
	encoded, err := json.Marshal(object.Object)
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		return fmt.Errorf("%s %s/%s: %w", object.GetKind(), object.GetNamespace(), object.GetName(), err)
	}
	return nil
}
