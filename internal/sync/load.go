package sync

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/revision"
	"kedge/internal/watch"
)

// load makes a unit of each release that the id has in the cluster. The guards
// are set up before the watches start, so that each object is judged as it is listed.
func (e *Engine) load(ctx context.Context) error {
	e.mutex.Lock()
	e.lifetime = ctx
	e.round = e.newRound("")
	e.mutex.Unlock()
	e.site = &drift.Site{Client: e.Cluster, Masker: e.Inputs.Masker, Watches: watch.NewSet(ctx, e.Cluster, e.ID, e.objectChanged)}
	e.feed = e.Cluster.NewFeed(ctx, revision.Query(e.ID), revisionObserver{e})
	if _, err := e.Cluster.CatalogSince(ctx, time.Now()); err != nil {
		return err
	}
	namespaces := slices.Concat([]string{""}, e.Cluster.Namespaces())
	for _, status := range e.Previous {
		namespaces = append(namespaces, status.Namespace)
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		if err := e.feed.Ensure(ctx, namespace); err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("list revisions: %w", err)
		}
	}
	units, err := e.loadHistories(ctx)
	if err != nil {
		return err
	}
	units = slices.DeleteFunc(units, func(u *unit) bool { return u.passive() })
	if len(units) > 1 {
		e.loadPayloads(ctx, units)
	}
	// A unit that fails here tries again, and says why, when it first acts.
	each(units, runtime.GOMAXPROCS(0), func(u *unit) { _ = u.loadGuard(ctx) })
	each(units, workers, func(u *unit) { _ = u.guard.Watch(ctx) })
	return ctx.Err()
}

func each(units []*unit, limit int, do func(*unit)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, u := range units {
		group.Go(func() error { do(u); return nil })
	}
	_ = group.Wait()
}

// loadHistories turns what the first list of revisions showed into histories.
func (e *Engine) loadHistories(ctx context.Context) ([]*unit, error) {
	e.mutex.Lock()
	units := slices.Collect(maps.Values(e.units))
	e.mutex.Unlock()
	for _, u := range units {
		for _, seen := range u.takeSightings() {
			if u.history = u.history.With(seen.Revision); seen.gone {
				u.history = u.history.Without(seen.Number)
			}
		}
		if u.history.LastGood().Number != u.history.Latest().Number || !u.history.Latest().ByKedge() {
			if err := e.store.Recover(ctx, u.history); err != nil {
				return nil, err
			}
		}
		u.historyKnown = true
		u.shareHistory()
	}
	return units, nil
}

// loadPayloads fetches the current revisions in bulk. What it misses is read one by one.
func (e *Engine) loadPayloads(ctx context.Context, units []*unit) {
	byKey := map[revision.Key]*unit{}
	namespaces := map[string]bool{}
	for _, u := range units {
		byKey[u.key], namespaces[u.key.Namespace] = u, true
	}
	keep := func(r revision.Revision, payload revision.Payload) {
		if u := byKey[r.Key]; u != nil && u.history.LatestByKedge().UID == r.UID {
			u.remember(u.history.LatestByKedge(), payload)
		}
	}
	if len(e.Cluster.Namespaces()) == 0 && e.store.Current(ctx, e.ID, "", keep) == nil {
		return
	}
	for namespace := range namespaces {
		_ = e.store.Current(ctx, e.ID, namespace, keep)
	}
}

// sighting is a revision as the watch showed it.
type sighting struct {
	revision.Revision
	gone bool
}

// revisionObserver hands each unit the changes of its revisions, most of which it made itself.
type revisionObserver struct{ engine *Engine }

func (o revisionObserver) Changed(secret *unstructured.Unstructured, gone bool) {
	seen := sighting{revision.FromSecret(secret), gone}
	e := o.engine
	e.mutex.Lock()
	defer e.mutex.Unlock()
	u := e.units[seen.Key]
	if u == nil && (gone || seen.Number == 0) {
		return
	}
	if u == nil {
		u = e.addUnit(seen.Key, seen.Folder)
	}
	u.shared.sightings = append(u.shared.sightings, seen)
	u.kick()
}

func (o revisionObserver) Listed(listing cluster.Listing) {
	o.engine.mutex.Lock()
	defer o.engine.mutex.Unlock()
	for _, u := range o.engine.units {
		if latest := u.shared.latest; latest.UID != "" && latest.Owner == o.engine.ID && listing.Lacks(latest.Namespace, latest.UID, latest.Version) {
			u.shared.sightings = append(u.shared.sightings, sighting{latest, true})
			u.kick()
		}
	}
}
