package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/cluster"
	"kedge/internal/flux"
	"kedge/internal/render"
	"kedge/internal/revision"
)

// helmRelease is the part of Flux's HelmRelease that has a meaning in kedge, or whose loss would change the release.
type helmRelease struct {
	Metadata revision.Key
	Spec     struct {
		Chart              struct{ Spec chartSpec }
		ChartRef           reference
		DependsOn          []reference
		Timeout            string
		MaxHistory         int
		ServiceAccountName string
		Install, Upgrade   action
		Values             map[string]any
		ValuesFrom         []reference
		CommonMetadata     json.RawMessage
		DriftDetection     struct {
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
	// namespace is that of the release's objects.
	namespace string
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

func (h *helmRelease) hasSecretValues() bool {
	return slices.ContainsFunc(h.Spec.ValuesFrom, func(from reference) bool { return from.Kind == "Secret" })
}

// listHelmReleases returns them by the namespace and name under which Helm stores their releases.
func listHelmReleases(ctx context.Context, client *cluster.Client, namespaces []string) (map[revision.Key]*helmRelease, error) {
	objects, err := flux.HelmReleases(ctx, client, namespaces...)
	if err != nil {
		return nil, err
	}
	found := map[revision.Key]*helmRelease{}
	for _, object := range objects {
		h := &helmRelease{namespace: object.Key().Namespace}
		if err := decode(object.Unstructured, h); err != nil {
			return nil, err
		}
		found[object.StorageKey()] = h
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
