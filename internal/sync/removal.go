package sync

import (
	"context"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"kedge/internal/apply"
	"kedge/internal/manifest"
)

func (u *unit) planRemoval(ctx context.Context, ids []manifest.ID, uninstall bool) ([]apply.Unwanted, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	catalog, err := u.engine.Cluster.CatalogSince(ctx, u.order.round.began)
	if err != nil {
		return nil, err
	}
	return apply.Removal{Owner: u.owner, IDs: ids, Uninstall: uninstall}.Plan(ctx, u.engine.Cluster, catalog)
}

// letGo plans the removal of objects in reverse order, and marks those that stay.
func (u *unit) letGo(ctx context.Context, ids []manifest.ID, uninstall bool) ([]apply.Unwanted, error) {
	u.guard.Drop(ids...)
	ids = u.withoutWanted(ctx, ids)
	slices.Reverse(ids)
	unwanted, err := u.planRemoval(ctx, ids, uninstall)
	if err != nil {
		return nil, err
	}
	if u.kept, err = apply.LetGo(ctx, u.engine.Cluster, u.owner, unwanted); len(u.kept) > 0 {
		for i, kept := range u.kept {
			u.kept[i] = u.engine.Inputs.Masker.Text(kept)
		}
		u.log().Info("kept", "objects", u.kept)
	}
	return slices.DeleteFunc(unwanted, func(each apply.Unwanted) bool { return each.Kept != "" }), err
}

// prune deletes what earlier revisions rendered and this one doesn't, not even as a hook.
func (r *rollout) prune(ctx context.Context) error {
	ids := slices.DeleteFunc(slices.Clone(r.content.Leftovers), func(id manifest.ID) bool {
		return slices.ContainsFunc(r.content.Hooks, func(hook *releasev1.Hook) bool { return hook.Kind == id.Kind && hook.Name == id.Name })
	})
	r.unit.guard.Drop(r.content.Leftovers...)
	unwanted, err := r.unit.letGo(ctx, ids, false)
	if err != nil {
		return err
	}
	return apply.Delete(ctx, r.unit.engine.Cluster, unwanted)
}
