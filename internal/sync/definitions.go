package sync

import (
	"context"
	"slices"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/crds"
	"kedge/internal/manifest"
)

// installShipped applies the definitions in crds/. They come before the revision, which doesn't hold them.
func (u *unit) installShipped(ctx context.Context, c *candidate) error {
	err := crds.Install(ctx, u.engine.Cluster, c.shipped, crds.Source{Name: c.ChartName, Version: c.ChartVersion}, func(id manifest.ID, reason string) {
		u.log().Info("left a CRD as it is", "crd", id.Name, "reason", reason)
	})
	if err != nil {
		return err
	}
	return u.awaitKinds(ctx, c.shipped, c.objects)
}

// awaitKinds waits for the kinds that some definitions define, if they are new. Of a
// kind that exists already it awaits only the versions in use: an older copy may name others.
func (u *unit) awaitKinds(ctx context.Context, definitions, users []apply.Object) error {
	catalog, err := u.engine.Cluster.Catalog(ctx)
	if err != nil {
		return err
	}
	var rendered []manifest.Object
	for _, definition := range definitions {
		rendered = append(rendered, definition.Object)
	}
	awaited := slices.DeleteFunc(crds.Defined(rendered), func(resource cluster.Resource) bool {
		_, served := catalog.Resource(resource.GroupVersionKind)
		_, kindServed := catalog.Resource(resource.GroupKind().WithVersion(""))
		return served || kindServed && !slices.ContainsFunc(users, func(user apply.Object) bool { return user.GroupVersionKind() == resource.GroupVersionKind })
	})
	if len(awaited) == 0 {
		return nil
	}
	if err := crds.Await(ctx, u.engine.Cluster, awaited); err != nil {
		return err
	}
	u.engine.kindsAdded()
	return nil
}
