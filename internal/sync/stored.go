package sync

import (
	"context"
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/apply"
	"kedge/internal/revision"
)

// stored is what a unit knows of its revisions: from its own writes, and from a
// list whenever the watch shows a change that wasn't one of them.
type stored struct {
	history      revision.History
	historyKnown bool
	// listed says that the history has been asked for before, so that the census may be out of date.
	listed bool
	// cached is kedge's latest revision with its payload, which outlives a manual uninstall.
	cached        revision.Revision
	cachedPayload revision.Payload
	// deleted holds the revisions that the unit deleted and the watch has not yet shown as gone.
	deleted map[types.UID]bool
	// guarding says that the guard holds what the history last applied.
	guarding bool
}

// own returns kedge's latest revision, even if it has been deleted.
func (u *unit) own() revision.Revision {
	own := u.history.LatestByKedge()
	if u.cached.Number > own.Number {
		return u.cached
	}
	if own.Owner != u.engine.ID {
		return revision.Revision{}
	}
	return own
}

func (u *unit) remember(r revision.Revision, payload revision.Payload) {
	u.cached, u.cachedPayload = r, payload
}

func (u *unit) content(ctx context.Context, r revision.Revision) (*revision.Content, error) {
	if r.UID == u.cached.UID && u.cachedPayload != nil {
		return u.cachedPayload.Content(r)
	}
	payload, err := u.engine.store.Payload(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.UID == u.history.LatestByKedge().UID {
		u.remember(r, payload)
	}
	return payload.Content(r)
}

func (u *unit) takeSightings() []sighting {
	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	sightings := u.shared.sightings
	u.shared.sightings = nil
	return sightings
}

// surprised reports whether the history may differ from what the unit knows.
func (u *unit) surprised() bool {
	for _, seen := range u.takeSightings() {
		known := u.history.Numbered(seen.Number)
		switch {
		case u.deleted[seen.UID]:
			if seen.gone {
				delete(u.deleted, seen.UID)
			}
		case seen.gone:
			u.historyKnown = u.historyKnown && known.UID != seen.UID
		case known.UID != seen.UID || seen.Version > known.Version:
			u.historyKnown, u.listed = false, true
		}
	}
	return !u.historyKnown
}

// refresh brings the history and the guard up to date.
func (u *unit) refresh(ctx context.Context) error {
	e := u.engine
	if !u.surprised() && u.guarding {
		return nil
	}
	if err := u.worker.acquire(ctx, e.carries); err != nil {
		return err
	}
	if !u.historyKnown {
		if err := e.feed.Ensure(ctx, u.key.Namespace); err != nil {
			return apply.Explain(revision.Revision{Key: u.key, Number: 1}.SecretID(), err, nil)
		}
		u.surprised() // the feed may have only now listed the namespace
		isNew := len(u.history) == 0 && !u.listed
		if u.listed = true; !isNew || u.order.round.census.MayHaveHistory(ctx, u.key) {
			history, err := e.store.History(ctx, u.key)
			if err != nil {
				return err
			}
			u.adoptHistory(history)
		}
		u.historyKnown = true
		u.shareHistory()
	}
	if u.guarding {
		return nil
	}
	return u.loadGuard(ctx)
}

// adoptHistory replaces the history with one that was just listed.
func (u *unit) adoptHistory(history revision.History) {
	before := u.own()
	u.history = history
	own := history.LatestByKedge()
	switch {
	case own.UID == before.UID && own.Version == before.Version:
		if own.Number != 0 {
			u.history = history.With(before) // it may know of progress that wasn't worth a write
		}
	case own.UID == before.UID:
		u.cached = own
		// Helm is about to delete the only other copy of a revision that it uninstalls.
		purged := own.Operation != revision.Delete && (own.Status == revision.Uninstalling || own.Status == revision.Uninstalled)
		if !purged && !reflect.DeepEqual(own.Progress, before.Progress) {
			u.cachedPayload = nil
		}
	case own.Number > before.Number || history.Latest().Owner != u.engine.ID && len(history) > 0:
		u.cached, u.cachedPayload, u.guarding = revision.Revision{}, nil, false
	}
}

// shareHistory shows the engine what others need to know of the history.
func (u *unit) shareHistory() {
	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	own := u.own()
	u.shared.latest, u.shared.own = u.history.Latest(), own.Record
	if u.shared.folder == "" {
		u.shared.folder, u.shared.status.Release = own.Folder, own.Folder
	}
}

// save stores a revision with its content.
func (u *unit) save(ctx context.Context, r revision.Revision, content *revision.Content) (revision.Revision, error) {
	payload, err := revision.Encode(r, content)
	if err != nil {
		return r, err
	}
	return u.savePayload(ctx, r, payload)
}

func (u *unit) savePayload(ctx context.Context, r revision.Revision, payload revision.Payload) (revision.Revision, error) {
	r.Owner = u.engine.ID
	r, err := u.engine.store.Save(ctx, r, payload)
	if err != nil {
		return r, err
	}
	if u.history = u.history.With(r); r.UID == u.history.LatestByKedge().UID {
		u.remember(r, payload)
	}
	u.shareHistory()
	return r, nil
}

func (u *unit) annotate(ctx context.Context, r revision.Revision) error {
	r.Owner = u.engine.ID
	r, err := u.engine.store.Annotate(ctx, r)
	if err != nil {
		return err
	}
	if u.history = u.history.With(r); r.UID == u.cached.UID {
		u.cached = r
	}
	u.shareHistory()
	return nil
}

func (u *unit) deleteRevision(ctx context.Context, r revision.Revision) error {
	if u.deleted == nil {
		u.deleted = map[types.UID]bool{}
	}
	if err := u.engine.store.Delete(ctx, r); err != nil {
		return err
	}
	if u.history = u.history.Without(r.Number); r.Owner == u.engine.ID { // the watch shows no other
		u.deleted[r.UID] = true
	}
	return nil
}

func isStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, errStale)
}

var errStale = errors.New("the release's revisions have changed")
