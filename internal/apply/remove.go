package apply

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
	// Remaining are the objects that the release goes on with.
	Remaining []Object
	// Generated, if set, reports a Secret that Git couldn't bring back.
	Generated func(context.Context, *unstructured.Unstructured) (bool, error)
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
	storage, err := r.storage(ctx, client, catalog, objects)
	if err != nil {
		return nil, failure.New(failure.API, "find out whether a volume would be lost: %w", err).Retry()
	}
	kept := ownership.Keep(objects, storage)
	for i := range unwanted {
		unwanted[i].Kept = kept[unwanted[i].ID]
	}
	return unwanted, nil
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
