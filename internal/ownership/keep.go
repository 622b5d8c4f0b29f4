package ownership

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
)

// Indelible reports the kinds that kedge never deletes, for they hold data or other objects.
func Indelible(id manifest.ID) bool {
	kind := id.GroupKind()
	return holdsData(id) || kind == cluster.Namespaces.GroupKind() || kind == cluster.Definitions.GroupKind()
}

func holdsData(id manifest.ID) bool {
	return id.Group == "" && (id.Kind == cluster.Claims.Kind || id.Kind == "PersistentVolume")
}

// KeptLabel replaces the owner's label on an object that its release let go of. It holds the id.
const KeptLabel = "kedge.dev/kept"

// Storage is what the PersistentVolumeClaims in the cluster say about a removal.
type Storage struct {
	// Owners are the objects whose deletion would cascade to a claim.
	Owners map[types.UID]bool
	// Stays says that the release leaves a claim behind.
	Stays bool
	// Passwords are Secrets that Git couldn't bring back, of a release that goes on with its volumes.
	Passwords map[types.UID]bool
}

// GoesWith reports whether deleting a live object would delete a volume.
func (s Storage) GoesWith(live *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return s.Owners[live.GetUID()] || policy == "Delete" && usesVolume(live.Object)
}

// HasStorage reports a volume, a claim, or an object that names one.
func HasStorage(object *unstructured.Unstructured) bool {
	return holdsData(manifest.IDOf(object)) || usesVolume(object.Object["spec"])
}

// Keep returns, of live objects that a release no longer wants, those that must stay, each with the reason.
func Keep(unwanted []*unstructured.Unstructured, storage Storage) map[manifest.ID]string {
	kept := map[manifest.ID]string{}
	for _, live := range unwanted {
		id := manifest.IDOf(live)
		switch {
		case Indelible(id):
			kept[id] = "never deleted"
		case storage.GoesWith(live):
			kept[id] = "deleting it would delete a volume"
		case strings.EqualFold(strings.TrimSpace(live.GetAnnotations()["helm.sh/resource-policy"]), "keep"):
			kept[id] = "resource-policy: keep"
		}
	}
	storageStays := storage.Stays || slices.ContainsFunc(unwanted, func(live *unstructured.Unstructured) bool {
		return HasStorage(live) || storage.Owners[live.GetUID()]
	})
	for _, live := range unwanted {
		// The label counts too: a removal that was cut short may have deleted the volume's user already.
		id, stays := manifest.IDOf(live), storageStays || storage.Passwords[live.GetUID()] || live.GetLabels()[KeptLabel] != ""
		if stays && id.GroupKind() == cluster.Secrets.GroupKind() && kept[id] == "" {
			kept[id] = "it may open a volume that stays"
		}
	}
	return kept
}

// usesVolume looks for claims at any depth, since custom resources embed them anywhere.
func usesVolume(field any) bool {
	switch typed := field.(type) {
	case []any:
		return slices.ContainsFunc(typed, usesVolume)
	case map[string]any:
		for name, each := range typed {
			isClaim := name == "persistentVolumeClaim" || name == "volumeClaimTemplates" || name == "volumeClaimTemplate"
			if isClaim && !isEmpty(each) || name != "ephemeral" && usesVolume(each) {
				return true
			}
		}
	}
	return false
}
