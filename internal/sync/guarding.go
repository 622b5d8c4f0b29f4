package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/revision"
)

// patrol repairs drift and paces the repairs that fail. It returns when to look again at the latest.
func (u *unit) patrol(ctx context.Context, s *situation) time.Time {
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
func (u *unit) check(ctx context.Context, s *situation, repair bool) (time.Time, error) {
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
