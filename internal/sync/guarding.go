package sync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/environment"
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

// patrol repairs drift and paces the repairs that fail. It returns when to look again at the latest.
func (u *unit) patrol(ctx context.Context, s situation) time.Time {
	delayed := u.repairDelay.running()
	next, err := u.check(ctx, s, !s.suspended)
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, errStale) && u.historyKnown:
		u.historyKnown, u.repairDelay = false, backoff{}
		u.nudge()
	case err != nil:
		if u.repairDelay.fail(); cluster.IsTransient(err) {
			u.repairDelay.delay = min(u.repairDelay.delay, hiccupDelay)
		}
		u.log().Warn("can't guard the release", "error", err)
	case !delayed:
		u.repairDelay = backoff{}
	case !u.repairDelay.running(): // it ended meanwhile
		return time.Now()
	}
	return next
}

// check looks for drift and, if it may, repairs it. It returns when to look again at the latest.
func (u *unit) check(ctx context.Context, s situation, repair bool) (time.Time, error) {
	if s.own.Number == 0 || s.own.Status.Pending() || s.own.Operation == revision.Delete || s.uninstalledByHand() || !u.guarding {
		return time.Time{}, nil
	}
	// An object that can't be watched or repaired waits for its next try, and holds up no other.
	var unwatched error
	retry := !u.repairDelay.running()
	if retry {
		unwatched = errors.Join(u.relocate(ctx), u.guard.Watch(ctx))
	}
	outcome, err := u.guard.Check(ctx, drift.Round{
		Repair: repair && !s.changedByHand(),
		Retry:  retry,
		Mask:   u.maskHistory,
		Begin:  func(ctx context.Context) error { return u.worker.acquire(ctx, u.engine.carries) },
		Vouch: func(ctx context.Context) error {
			unchanged, err := u.engine.store.Unchanged(ctx, s.own)
			if err == nil && !unchanged {
				return errStale
			}
			return err
		},
	})
	for _, finding := range outcome.News {
		u.announce(finding)
	}
	return outcome.Next, errors.Join(unwatched, err)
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

// label names a finding's release, and hides a secret in the name of its object.
func (u *unit) label(finding drift.Finding) drift.Finding {
	finding.Environment, finding.Release = u.engine.Environment, u.folder()
	hide := u.engine.Inputs.Masker.Text
	finding.Object.Namespace, finding.Object.Name, finding.Detail = hide(finding.Object.Namespace), hide(finding.Object.Name), hide(finding.Detail)
	return finding
}

func (u *unit) announce(finding drift.Finding) {
	if u.engine.OnDrift != nil {
		u.engine.OnDrift(u.label(finding))
	}
}

// findings returns what is open, the release's own finding first.
func (u *unit) findings() []drift.Finding {
	findings := u.guard.Findings()
	if u.byHand != nil {
		findings = slices.Insert(findings, 0, *u.byHand)
	}
	for i := range findings {
		findings[i] = u.label(findings[i])
	}
	return findings
}

// noteByHand opens, or closes, the finding of a manual Helm command.
func (u *unit) noteByHand(s situation) {
	if !s.changedByHand() || s.foreign() || s.settings.Drift.Mode == environment.DriftOff {
		u.byHand = nil
		return
	}
	if s.helmAtWork() {
		return
	}
	latest := s.history.Latest()
	finding := u.helmFinding(fmt.Sprintf("revision %d", s.own.Number), fmt.Sprintf("revision %d", latest.Number), "helm upgrade or rollback")
	switch finding.Written = latest.Modified; {
	case s.uninstalledByHand():
		finding.Live, finding.Detail = "uninstalled", "helm uninstall"
	case latest.Number < s.own.Number:
		finding.Writer, finding.Written, finding.Detail = drift.UnknownWriter, time.Time{}, "the revision's Secret was deleted"
	}
	if u.byHand != nil && u.byHand.Same(finding) {
		return
	}
	if u.byHand = &finding; s.suspended || s.settings.Drift.Mode != environment.DriftRevert {
		u.announce(finding)
	}
}

func (u *unit) helmFinding(stored, live, detail string) drift.Finding {
	return drift.Finding{
		Object: manifest.ID{Kind: "Release", Namespace: u.key.Namespace, Name: u.key.Name}, Change: drift.Release,
		Stored: stored, Live: live, Detail: detail, Writer: "helm", Seen: time.Now(), Action: drift.Reported,
	}
}

// undoneByHand tells that a new revision has been stored in place of what Helm did.
func (u *unit) undoneByHand() {
	if u.byHand != nil {
		u.byHand.Action = drift.Reverted
		u.announce(*u.byHand)
		u.byHand = nil
	}
}
