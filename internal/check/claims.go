package check

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/render"
)

// claim is an object that a release renders, without its content.
type claim = manifest.Object

// noteClaims leaves out crds/, which releases share, and hooks, which no release owns.
func (o *outcome) noteClaims(result *render.Result) {
	for _, object := range slices.Concat(result.CRDs, result.Objects) {
		if crd, is := object.Definition(); is && crd.Scope == "Cluster" {
			o.clusterKinds = append(o.clusterKinds, schema.GroupKind{Group: crd.Group, Kind: crd.Names.Kind})
		}
	}
	for _, object := range result.Objects {
		if object.JSON = nil; object.ID.Name != "" {
			o.claims = append(o.claims, object)
		}
	}
}

// findDoubleClaims reports each object that two releases of one cluster render.
func findDoubleClaims(outcomes []*outcome) {
	defined := map[schema.GroupKind]bool{}
	for _, o := range outcomes {
		for _, kind := range o.clusterKinds {
			defined[kind] = true
		}
	}
	owners := map[manifest.ID]*outcome{}
	for _, o := range outcomes {
		for _, object := range o.claims {
			id := object.ID
			id.Namespace = cmp.Or(id.Namespace, o.release.Namespace)
			if defined[id.GroupKind()] || isClusterScoped(object) {
				id.Namespace = ""
			}
			switch owner := owners[id]; {
			case owner == nil:
				owners[id] = o
			// Two folders with one release name have an error of their own.
			case owner.release.Name != o.release.Name || owner.release.Namespace != o.release.Namespace:
				o.add(Error, failure.New(failure.Ownership, "%s is rendered by both %s and %s", id, owner.release.Target(), o.release.Target()).
					At(o.release.File, o.release.SourceLine).WithHint("an object belongs to one release; rename it or turn it off in one of them"))
			}
		}
	}
}

// isClusterScoped knows Kubernetes' own kinds, and goes by the name for others, such as ClusterIssuer.
func isClusterScoped(object claim) bool {
	switch id := object.ID; {
	case id.Group == "admissionregistration.k8s.io", id.Group == "flowcontrol.apiserver.k8s.io":
		return true
	case id.Namespace == "" && strings.HasPrefix(id.Kind, "Cluster") && id.Kind != "Cluster" && !strings.HasSuffix(id.Group, "cluster.x-k8s.io"):
		return true
	}
	return openapi.IsCertainlyClusterScoped(yaml.TypeMeta{APIVersion: object.GroupVersionKind().GroupVersion().String(), Kind: object.ID.Kind})
}
