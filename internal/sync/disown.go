package sync

import (
	"context"
	"slices"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// Disown hands a release of an id back to Helm. The revisions are marked first,
// which stops a running agent; running it again finishes one that was cut short.
func Disown(ctx context.Context, client *cluster.Client, id string, key revision.Key) error {
	store := revision.NewStore(client)
	history, err := store.History(ctx, key)
	if err != nil {
		return err
	}
	switch latest := history.Latest(); {
	case latest.Owner != id && !latest.Disowned:
		return failure.New(failure.Ownership, "the environment with id %s has no release %s in this cluster", id, key)
	case latest.Status.Pending():
		return failure.New(failure.Ownership, "revision %d of %s is still being deployed", latest.Number, key).WithHint("try again when it has ended")
	}
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return err
	}
	owner := ownership.Owner{ID: id, Release: key}
	var objects []apply.Object
	for _, r := range slices.Backward(history) {
		if r.Disowned = true; r.Owner == id {
			if _, err := store.Annotate(ctx, r); err != nil {
				return err
			}
		}
		if r.Number < history.LastApplied().Number || !r.ByKedge() {
			continue
		}
		content, err := store.Load(ctx, r)
		if err != nil {
			return err
		}
		placed, err := placeStream(content.Manifest, catalog, owner)
		if objects = append(objects, placed...); err != nil {
			return err
		}
	}
	return forEach(objects, func(object apply.Object) error {
		return apply.Explain(object.ID, apply.UntilCurrent(func() error { return handBack(ctx, client, owner, object.ID) }), nil)
	})
}

func handBack(ctx context.Context, client *cluster.Client, owner ownership.Owner, id manifest.ID) error {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return err
	}
	resource, served := catalog.Resource(id.GroupKind().WithVersion(""))
	if !served {
		return nil
	}
	live, err := client.Read(ctx, resource.Metadata(), id.Namespace, id.Name)
	if live == nil || err != nil || !owner.Holds(live) {
		return err
	}
	_, err = client.PatchMetadata(ctx, resource.Metadata(), id, cluster.MetadataPatch{
		ResourceVersion: live.GetResourceVersion(), ManagedFields: ownership.HandBack(live), Labels: map[string]*string{revision.OwnerLabel: nil},
	})
	return err
}
