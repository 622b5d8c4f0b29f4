package sync

import (
	"bytes"
	"context"
	"slices"
	"time"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// place parses a stored manifest into objects as they are sent.
func (u *unit) place(ctx context.Context, stream string) ([]apply.Object, error) {
	catalog, err := u.engine.Cluster.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return placeStream(stream, catalog, u.owner)
}

func placeStream(stream string, catalog *cluster.Catalog, owner ownership.Owner) ([]apply.Object, error) {
	rendered, err := manifest.Parse(stream)
	if err != nil {
		return nil, failure.New(failure.API, "a stored manifest can't be read: %w", err)
	}
	return apply.Place(rendered, catalog, owner)
}

// loadGuard rebuilds what was last applied: the newest revision that was
// applied in full, and on top of it whatever later ones reached before they failed.
func (u *unit) loadGuard(ctx context.Context) error {
	u.guard.Drop(apply.IDs(u.guard.Objects())...)
	u.guard.Configure(u.settings().Drift)
	base := u.history.LastApplied()
	for _, r := range u.history.Life() {
		if r.Number < base.Number || r.Format != revision.Format || r.Owner != u.engine.ID {
			continue
		}
		if u.history.Numbered(r.Number-1).Number == 0 {
			u.guard.Drop(apply.IDs(u.guard.Objects())...) // what a trimmed revision had reached is unknown
		}
		content, err := u.content(ctx, r)
		if err != nil {
			return err
		}
		u.maskStored(r, content)
		objects, err := u.place(ctx, content.Manifest)
		if err != nil {
			return err
		}
		if r.Applied {
			u.guard.Begin(objects)
		}
		for _, object := range objects {
			switch {
			case r.Applied || slices.Contains(content.Reached, object.ID):
				u.guard.Expect(object)
			case r.Status.Pending() && !u.holds(object):
				u.guard.Drop(object.ID) // there is no telling which of the two is live
			}
		}
	}
	u.guarding = true
	return nil
}

func (u *unit) holds(object apply.Object) bool {
	guarded, has := u.guard.Object(object.ID)
	return has && bytes.Equal(guarded.JSON, object.JSON)
}

// reached lists the objects of a revision that are the ones last applied.
func (u *unit) reached(ctx context.Context, content *revision.Content) []manifest.ID {
	objects, _ := u.place(ctx, content.Manifest) // a manifest that can't be read was never applied
	return apply.IDs(slices.DeleteFunc(objects, func(object apply.Object) bool { return !u.holds(object) }))
}

// relocate takes up the guarded objects whose kind wasn't served when the guard was loaded.
func (u *unit) relocate(ctx context.Context) error {
	unserved := func() []apply.Object { return slices.DeleteFunc(u.guard.Objects(), apply.Object.Served) }
	if len(unserved()) == 0 {
		return nil
	}
	catalog, err := u.engine.Cluster.CatalogSince(ctx, time.Now().Add(-time.Second))
	if err == nil && slices.ContainsFunc(unserved(), func(object apply.Object) bool {
		_, served := catalog.Resource(object.GroupVersionKind())
		return served
	}) {
		err = u.loadGuard(ctx)
	}
	if err != nil {
		return err
	}
	return apply.Unserved(unserved(), catalog)
}
