package sync

import (
	"context"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"kedge/internal/apply"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// planRemoval plans a removal in the release's name.
func (u *unit) planRemoval(ctx context.Context, removal apply.Removal) ([]apply.Unwanted, error) {
	if len(removal.IDs) == 0 {
		return nil, nil
	}
	catalog, err := u.engine.Cluster.CatalogSince(ctx, u.order.round.began)
	if err != nil {
		return nil, err
	}
	removal.Owner = u.owner
	return removal.Plan(ctx, u.engine.Cluster, catalog)
}

// letGo plans the removal of objects in reverse order, and marks those that stay.
func (u *unit) letGo(ctx context.Context, removal apply.Removal) ([]apply.Unwanted, error) {
	u.guard.Drop(removal.IDs...)
	removal.IDs = u.withoutWanted(ctx, removal.IDs)
	slices.Reverse(removal.IDs)
	unwanted, err := u.planRemoval(ctx, removal)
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

// pruning is the removal of what earlier revisions rendered and this one doesn't, not even as a hook.
func (p *plan) pruning(content *revision.Content) apply.Removal {
	ids := slices.DeleteFunc(slices.Clone(content.Leftovers), func(id manifest.ID) bool {
		return slices.ContainsFunc(content.Hooks, func(hook *releasev1.Hook) bool { return hook.Kind == id.Kind && hook.Name == id.Name })
	})
	return apply.Removal{IDs: ids, Remaining: p.objects, Generated: p.unit.seemsGenerated}
}

func (r *rollout) prune(ctx context.Context) error {
	r.unit.guard.Drop(r.content.Leftovers...)
	unwanted, err := r.unit.letGo(ctx, r.pruning(r.content))
	if err != nil {
		return err
	}
	return apply.Delete(ctx, r.unit.engine.Cluster, unwanted)
}
