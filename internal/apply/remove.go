package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// Parallelism is how many requests one release has under way at once.
const Parallelism = 8

// Unwanted is a live object that its release no longer renders.
type Unwanted struct {
	ID       manifest.ID
	Resource cluster.Resource
	Live     *unstructured.Unstructured
	// Kept is the reason why it must stay, if it must.
	Kept string
}

// Removal is a request to remove objects.
type Removal struct {
	Owner ownership.Owner
	IDs   []manifest.ID
	// Uninstall says that the whole release goes.
	Uninstall bool
}

// Plan reads the objects, and returns in order those that exist and are still the owner's.
func (r Removal) Plan(ctx context.Context, client *cluster.Client, catalog *cluster.Catalog) ([]Unwanted, error) {
	unwanted := make([]Unwanted, len(r.IDs))
	var group errgroup.Group
	group.SetLimit(Parallelism)
	for i, id := range r.IDs {
		group.Go(func() (err error) {
			resource, served := catalog.Resource(id.GroupKind().WithVersion(""))
			if unwanted[i].Resource = resource; served {
				unwanted[i].Live, err = client.Read(ctx, resource, id.Namespace, id.Name)
			} else {
				err = catalog.Unknowable(id.GroupKind())
			}
			return Explain(id, err, nil)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	unwanted = slices.DeleteFunc(unwanted, func(each Unwanted) bool { return each.Live == nil || !r.Owner.Holds(each.Live) })
	objects := make([]*unstructured.Unstructured, len(unwanted))
	for i := range unwanted {
		objects[i], unwanted[i].ID = unwanted[i].Live, manifest.IDOf(unwanted[i].Live)
	}
	storage, err := r.storage(ctx, client, catalog, unwanted)
	if err != nil {
		return nil, failure.New(failure.API, "find out whether a volume would be lost: %w", err).Retry()
	}
	kept := ownership.Keep(objects, storage)
	for i := range unwanted {
		unwanted[i].Kept = kept[unwanted[i].ID]
	}
	return unwanted, nil
}

// storage follows the owner references of every claim that the objects could own.
func (r Removal) storage(ctx context.Context, client *cluster.Client, catalog *cluster.Catalog, unwanted []Unwanted) (ownership.Storage, error) {
	storage := ownership.Storage{Owners: map[types.UID]bool{}}
	var namespaces []string
	for _, each := range unwanted {
		// Of cluster-scoped objects only custom resources own claims in practice.
		if each.ID.Namespace != "" || IsCustom(each.ID.Group) {
			namespaces = append(namespaces, each.ID.Namespace)
		}
	}
	slices.Sort(namespaces)
	var pending []*unstructured.Unstructured
	for _, namespace := range slices.Compact(namespaces) {
		err := client.List(ctx, cluster.Query{Resource: cluster.Claims.Metadata(), Namespace: namespace}, func(claim *unstructured.Unstructured) {
			if !isEphemeral(claim) {
				pending = append(pending, claim)
				storage.Stays = storage.Stays || r.Uninstall && r.leaves(claim)
			}
		})
		if err != nil {
			return storage, err
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, reference := range pending[0].GetOwnerReferences() {
			resource, served := catalog.Resource(schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind().WithVersion(""))
			visited := storage.Owners[reference.UID]
			if storage.Owners[reference.UID] = true; visited || !served {
				continue
			}
			owner, err := client.Read(ctx, resource.Metadata(), pending[0].GetNamespace(), reference.Name)
			if err != nil && !apierrors.IsForbidden(err) {
				return storage, err
			}
			if owner != nil {
				pending = append(pending, owner)
			}
		}
	}
	return storage, nil
}

// leaves reports a claim that the release once rendered, or that is labelled as charts label theirs.
func (r Removal) leaves(claim *unstructured.Unstructured) bool {
	labels, name := claim.GetLabels(), r.Owner.Release.Name
	return r.Owner.Holds(claim) || labels["app.kubernetes.io/instance"] == name || labels["release"] == name
}

// isEphemeral reports the claim of a generic ephemeral volume, which ends with its pod by design.
func isEphemeral(claim *unstructured.Unstructured) bool {
	return slices.ContainsFunc(claim.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == cluster.Pods.Kind && strings.HasPrefix(claim.GetName(), owner.Name+"-")
	})
}

// LetGo marks the objects that must stay, which takes them out of the watches, and lists them for the user.
func LetGo(ctx context.Context, client *cluster.Client, owner ownership.Owner, unwanted []Unwanted) ([]string, error) {
	var kept []string
	for _, each := range unwanted {
		if each.Kept == "" {
			continue
		}
		kept = append(kept, fmt.Sprintf("%s (%s)", each.ID, each.Kept))
		_, err := client.PatchMetadata(ctx, each.Resource.Metadata(), each.ID,
			cluster.MetadataPatch{Labels: map[string]*string{revision.OwnerLabel: nil, ownership.KeptLabel: &owner.ID}})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, Explain(each.ID, err, nil)
		}
	}
	return kept, nil
}

// Delete deletes, in order, the objects that need not stay.
func Delete(ctx context.Context, client *cluster.Client, unwanted []Unwanted) error {
	for _, each := range unwanted {
		if each.Kept != "" {
			continue
		}
		if err := client.Delete(ctx, each.Resource, each.ID, each.Live.GetUID()); err != nil {
			return Explain(each.ID, err, nil)
		}
	}
	return nil
}
