package sync

import (
	"cmp"
	"context"
	"errors"
	"time"

	"kedge/internal/environment"
	"kedge/internal/render"
	"kedge/internal/revision"
)

// conclude guards the release if it may, reports, and sets the alarm for whatever is due later.
func (u *unit) conclude(ctx context.Context, s *situation, last action) {
	var next time.Time
	if last == rest {
		if next = u.patrol(ctx, s); ctx.Err() != nil {
			return
		}
	}
	if s.helmAtWork() {
		next = s.helmDeadline()
	}
	for _, delay := range []*backoff{&u.renderDelay, &u.actionDelay, &u.repairDelay} {
		if !delay.until.IsZero() && !delay.running() {
			next = time.Now()
		}
	}
	u.nudgeAt(next, u.renderDelay.until, u.actionDelay.until, u.repairDelay.until)
	if s.own = u.own(); s.own.Status == revision.Deployed && u.trouble == nil {
		u.actionDelay = backoff{}
	}
	if u.trouble == nil {
		u.conflicts = 0
	}
	u.retrying, u.force = false, u.force && (s.delayed || s.blocked)
	status := u.outcome(s)
	findings := u.findings()
	status.Drift = len(findings)
	status.Healthy = s.own.Applied && !s.uninstalledByHand() && len(u.guard.Laggards()) == 0
	status = u.publish(status)
	u.tellRestored(s, status)

	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	u.shared.findings, u.shared.refused = findings, u.refusal != nil && !errors.Is(u.refusal, render.ErrTooSlow)
	u.settle()
}

func (u *unit) tellRestored(s *situation, status Status) {
	restored := s.own.Status == revision.Deployed && s.rejected() && s.digest != ""
	if restored && s.settings.OnFailure == environment.Revert && u.toldRestored != s.own.Number && u.engine.OnRestored != nil {
		u.toldRestored = s.own.Number
		u.engine.OnRestored(status)
	}
}

// forget ends the unit, unless it has been given something to do meanwhile.
func (u *unit) forget() bool {
	e := u.engine
	if len(u.history) > 0 || u.uninstalled.Number == 0 {
		u.publish(Status{State: Removed}) // it was never this id's, or no longer is
	} else {
		status := u.statusOf(u.uninstalled, Removed)
		status.Commit = cmp.Or(u.order.round.commit, status.Commit)
		u.publish(status)
	}
	u.nudgeAt()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if u.shared.ordered {
		return false
	}
	u.unmask(func(int) bool { return true })
	delete(e.units, u.key)
	u.shared.forgotten, u.shared.stirred = true, false
	u.settle()
	return true
}
