package sync

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/flux"
	"kedge/internal/revision"
)

// mayAdopt returns nil if the release may go on from revisions that kedge didn't make.
func (u *unit) mayAdopt(ctx context.Context, s *situation) error {
	latest := s.history.Latest()
	if latest.Number == 0 || latest.Status == revision.Uninstalled {
		return nil
	}
	if latest.Owner == s.id {
		return u.notRetakenByFlux(ctx, s)
	}
	if !s.settings.Adopt {
		return failure.New(failure.Ownership, "Helm release %s exists already and is not kedge's", u.key).
			WithHint("set adopt: true in release.yaml to take it over").Retry()
	}
	return u.freeOfFlux(ctx)
}

// notRetakenByFlux keeps kedge from fighting a HelmRelease that has been resumed since the adoption.
func (u *unit) notRetakenByFlux(ctx context.Context, s *situation) error {
	if !s.changedByHand() {
		return nil
	}
	if err := u.freeOfFlux(ctx); err != nil && failure.All(err)[0].Stage == failure.Ownership {
		return err
	}
	return nil // a user who may not look for HelmReleases still has manual commands undone
}

// freeOfFlux refuses a release that Flux still reconciles, or would uninstall.
func (u *unit) freeOfFlux(ctx context.Context) error {
	if _, err := u.engine.Cluster.CatalogSince(ctx, u.order.round.began); err != nil {
		return err
	}
	releases, err := flux.HelmReleases(ctx, u.engine.Cluster, u.key.Namespace)
	if err != nil {
		return failure.New(failure.API, "find out whether Flux manages the release: %w", err).Retry()
	}
	for _, release := range releases {
		if release.Key() == u.key && !release.Suspended() {
			return failure.New(failure.Ownership, "Flux HelmRelease %s/%s still manages the release", release.GetNamespace(), release.GetName()).
				WithHint("set spec.suspend: true on it, in Flux's repository too, and only then delete it: Flux doesn't uninstall a suspended HelmRelease").Retry()
		}
	}
	return nil
}

// bringHistoryHome copies the revisions that Flux stored outside the release's
// namespace, so that the history continues and no install hook runs again.
func (u *unit) bringHistoryHome(ctx context.Context) (found bool, err error) {
	store := u.engine.store
	namesakes, err := store.Namesakes(ctx, u.key.Name)
	if apierrors.IsForbidden(err) {
		return false, nil
	} else if err != nil {
		return false, &failure.Error{Stage: failure.API, Err: err, Temporary: true}
	}
	for key, history := range revision.Group(namesakes) {
		if key == u.key || history.Latest().Owner != "" || history.LastGood().Number == 0 {
			continue
		}
		content, err := store.Load(ctx, history.LastGood())
		if cluster.IsTransient(err) {
			return false, apply.Explain(history.LastGood().SecretID(), err, nil)
		} else if err != nil || content.TargetNamespace() != u.key.Namespace {
			continue
		}
		if err := u.freeOfFlux(ctx); err != nil {
			return false, err
		}
		u.historyKnown = false
		// The last good one first, since it alone is needed. The copies are nobody's until the adoption succeeds.
		for _, r := range slices.Insert(history.Without(history.LastGood().Number), 0, history.LastGood()) {
			payload, err := store.Payload(ctx, r)
			if err == nil {
				r.Namespace, r.UID = u.key.Namespace, ""
				_, err = store.Save(ctx, r, payload)
			}
			if err != nil {
				return false, apply.Explain(r.SecretID(), err, nil)
			}
		}
		return true, nil
	}
	return false, nil
}
