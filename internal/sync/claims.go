package sync

import (
	"context"
	"maps"
	"slices"
	gosync "sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// claim returns nil if the release may write a live object.
func (u *unit) claim(ctx context.Context, live *unstructured.Unstructured, adopt, isHook bool) error {
	id, marks := manifest.IDOf(live), ownership.OwnerOf(live)
	_, guarded := u.guard.Object(id)
	claim := ownership.Claim{Owner: u.owner, Live: live, Adopt: adopt, Hook: isHook, Applied: guarded && marks.ID != u.owner.ID}
	if marks.ID == u.owner.ID && marks.Release != u.key {
		claim.StillRendered = u.engine.stillRenders(ctx, marks.Release, id)
		claim.Applied = guarded && claim.StillRendered
	}
	return claim.Refusal()
}

// outlook is what the engine knows of a release that another one asks about.
type outlook struct {
	unit   *unit
	order  order
	own    revision.Record
	latest revision.Revision
	// steady says that the release has nothing new to apply.
	steady bool
}

func (e *Engine) outlook(u *unit) outlook {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	shared := &u.shared
	steady := shared.settled == nil && shared.status.State == Deployed && !u.passive()
	return outlook{unit: u, order: shared.order, own: shared.own, latest: shared.latest, steady: steady}
}

// upcoming renders, just to see, a release whose inputs haven't been applied yet.
// Asking the release itself could wait for one that depends on the asker.
func (e *Engine) upcoming(ctx context.Context, o outlook) ([]manifest.ID, bool) {
	if o.steady || o.order.presence != present || o.order.release.Err != nil {
		return nil, false
	}
	resolved, err := e.Inputs.Resolve(ctx, o.order.release)
	if err != nil || o.own.Applied && resolved.Digest == o.own.InputDigest {
		return nil, false
	}
	operation := revision.Upgrade
	if o.latest.Number == 0 {
		operation = revision.Install
	}
	result, catalog, err := e.render(ctx, o.order.round, resolved, o.latest.Number+1, operation, nil)
	if err != nil {
		return nil, false
	}
	ids := make([]manifest.ID, len(result.Objects))
	for i, object := range result.Objects {
		ids[i] = apply.Locate(object.ID, catalog, o.unit.key.Namespace)
	}
	return ids, true
}

// stillRenders reports whether a release of this id wants an object. In doubt it does.
func (e *Engine) stillRenders(ctx context.Context, key revision.Key, id manifest.ID) bool {
	e.mutex.Lock()
	u := e.units[key]
	e.mutex.Unlock()
	if u == nil {
		return false
	}
	o := e.outlook(u)
	mayChange := o.order.braked == nil && !o.order.held && !u.suspended()
	if o.order.presence == absent && mayChange {
		return false
	}
	if ids, known := e.upcoming(ctx, o); known && (mayChange || slices.Contains(ids, id)) {
		return slices.Contains(ids, id)
	}
	if o.latest.Number == 0 {
		return false
	}
	content, err := e.store.Load(ctx, o.latest)
	if err != nil {
		return true
	}
	objects, err := u.place(ctx, content.Manifest)
	return err != nil || slices.Contains(apply.IDs(objects), id)
}

// withoutWanted leaves out the objects that another release is about to take over, which must not be deleted.
func (u *unit) withoutWanted(ctx context.Context, ids []manifest.ID) []manifest.ID {
	if len(ids) == 0 {
		return nil
	}
	e := u.engine
	e.mutex.Lock()
	r := e.round
	e.mutex.Unlock()
	r.wantedOnce.Do(func() {
		e.mutex.Lock()
		units := slices.Collect(maps.Values(e.units))
		e.mutex.Unlock()
		var mutex gosync.Mutex
		r.wanted = map[manifest.ID][]revision.Key{}
		each(units, workers, func(other *unit) {
			upcoming, _ := e.upcoming(ctx, e.outlook(other))
			mutex.Lock()
			defer mutex.Unlock()
			for _, id := range upcoming {
				r.wanted[id] = append(r.wanted[id], other.key)
			}
		})
	})
	return slices.DeleteFunc(slices.Clone(ids), func(id manifest.ID) bool {
		return slices.ContainsFunc(r.wanted[id], func(key revision.Key) bool { return key != u.key })
	})
}
