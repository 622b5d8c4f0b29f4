package sync

import (
	"cmp"
	"context"
	"errors"
	"time"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/inputs"
	"kedge/internal/revision"
)

// reconcile acts until the release is at rest, then reports.
func (u *unit) reconcile(ctx context.Context) {
	for ctx.Err() == nil {
		s, resolved, err := u.observe(ctx)
		next := rest
		if err == nil {
			next = decide(s)
			err = u.perform(ctx, next, s, resolved)
		}
		switch {
		case ctx.Err() != nil, errors.Is(err, errInterrupted):
		case err != nil:
			if u.stumble(err); u.trouble != nil && (next == rest || next == standBy) {
				u.conclude(ctx, s, standBy)
				return
			}
		case next == forget:
			if u.forget() {
				return
			}
		case next == rest || next == standBy:
			u.conclude(ctx, s, next)
			return
		default:
			u.trouble = nil
		}
	}
}

func (u *unit) perform(ctx context.Context, next action, s *situation, resolved *inputs.Inputs) error {
	if !u.hooksCleared && !s.suspended && !s.delayed && !s.foreign() {
		// What stays after all is replaced by the hook's next run.
		if err := u.clearHooks(ctx, s.own); cluster.IsTransient(err) && next != deploy {
			return err
		}
		u.hooksCleared = true
	}
	pool := u.engine.carries
	switch next {
	case rest:
		if s.suspended || s.delayed && u.trouble != nil {
			return nil
		}
		u.trouble = nil
		return u.tidy(ctx, s)
	case standBy:
		if s.helmAtWork() && s.history.Latest().Status == revision.Uninstalled { // brief enough for a pass to wait
			return cmp.Or(u.pause(ctx, s.helmDeadline()), errInterrupted)
		}
		return nil
	case forget:
		return nil
	case deploy, uninstall:
		pool = u.engine.starters
	}
	if err := u.worker.acquire(ctx, pool); err != nil {
		return err
	}
	if u.interrupted() { // it may have queued for long
		return errInterrupted
	}
	switch next {
	case deploy:
		return u.deploy(ctx, s, resolved)
	case resume:
		return u.resume(ctx, s)
	case restore:
		return u.restore(ctx, s)
	case reinstate:
		return u.reinstate(ctx, s)
	default:
		return u.uninstall(ctx, s)
	}
}

// quietConflicts is how many conflicts over its revisions a release may meet before that counts as a failure.
const quietConflicts = 20

// stumble notes an action that could not even record its failure. What it did to the revisions is then unknown.
func (u *unit) stumble(err error) {
	u.historyKnown = false
	// A conflict only means that the history must be read again, as after a write that was sent twice.
	if u.conflicts++; isStale(err) && u.conflicts <= quietConflicts {
		u.trouble, u.actionDelay.until = nil, time.Time{}
		return
	}
	// One outage is one piece of news, whichever request meets it.
	if u.trouble == nil || u.trouble.Error() != err.Error() && (!cluster.IsUnreachable(u.trouble) || !cluster.IsUnreachable(err)) {
		u.trouble = err
		u.log().Warn("will try again", "error", err)
	}
	if u.actionDelay.fail(); cluster.IsTransient(err) {
		u.actionDelay.delay = min(u.actionDelay.delay, hiccupDelay)
	}
}

// observe takes the newest order and gathers the situation. It returns the inputs if it had to resolve them.
func (u *unit) observe(ctx context.Context) (*situation, *inputs.Inputs, error) {
	touched := u.takeOrder()
	var resolved *inputs.Inputs
	if u.refusal != nil && failure.IsTemporary(u.refusal) && !u.renderDelay.running() {
		u.refusal, u.retrying, touched = nil, true, true
	}
	if touched && u.order.presence == present {
		resolved = u.resolve(ctx)
	}
	if latest := u.history.Latest(); touched && latest.Number != 0 && latest.Owner != u.engine.ID {
		u.historyKnown = false // the watch doesn't show what becomes of another's revisions
	}
	var err error
	if u.key.Namespace != "" && (u.trouble == nil || !u.actionDelay.running()) {
		err = u.refresh(ctx)
	}
	s := u.situation()
	u.guard.Configure(s.settings.Drift)
	u.noteByHand(s)
	if s.presence == present && s.foreign() && !s.history.Latest().Disowned && u.refusal == nil {
		u.refuse(foreignRelease(s))
	}
	s.blocked = s.mayChange && (s.presence == absent || s.wantsRevision()) && u.blocked()
	s.mayChange = s.mayChange && !s.blocked
	return s, resolved, err
}

func (u *unit) situation() *situation {
	s := &situation{
		id: u.engine.ID, history: u.history, own: u.own(), settings: u.settings(), presence: u.order.presence,
		digest: u.digest, force: u.force, suspended: u.suspended(), delayed: u.actionDelay.running(), now: time.Now(),
		mayChange: !u.order.held && u.order.braked == nil && u.refusal == nil,
	}
	s.ready = s.own.Retry == revision.RetryWhenReady && u.guarding && len(u.guard.Laggards()) == 0
	return s
}

// takeOrder reports whether the inputs must be resolved again.
func (u *unit) takeOrder() (touched bool) {
	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	shared := &u.shared
	u.order, touched = shared.order, shared.touched
	u.force = u.force || shared.force
	if shared.ordered || shared.retry {
		u.actionDelay, u.repairDelay = backoff{}, backoff{}
		u.retrying = false
	}
	if shared.ordered {
		u.renderDelay = backoff{}
	}
	if shared.reconsider && u.refusal != nil || touched || shared.ordered && u.refusal != nil {
		u.retrying = u.refusal != nil && !shared.force && !shared.retry
		u.refusal, u.renderDelay.until, touched = nil, time.Time{}, true
		u.digest, shared.reads = "", nil
	}
	shared.ordered, shared.touched, shared.force, shared.retry, shared.reconsider, shared.stirred = false, false, false, false, false, false
	shared.waitsFor = nil
	return touched
}

// resolve reads the order's inputs, or notes why they can't be read.
func (u *unit) resolve(ctx context.Context) *inputs.Inputs {
	if u.worker.acquire(ctx, u.engine.starters) != nil {
		return nil
	}
	if err := u.order.release.Err; err != nil {
		u.refuse(err)
		return nil
	}
	var resolved *inputs.Inputs
	var err error
	// A download is left to end, since other releases and the next commit may want it.
	u.guardDuring(ctx, time.After(slowSource), func() { resolved, err = u.engine.Inputs.Resolve(ctx, u.order.release) }, func() {})
	if err != nil {
		u.digest = ""
		u.refuse(err)
		return nil
	}
	u.digest = resolved.Digest
	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	if !u.shared.touched {
		u.shared.reads = new(resolved.Reads)
	}
	return resolved
}

// refuse notes that the order's inputs make no revision. The release stays as it is.
func (u *unit) refuse(err error) {
	u.refusal, u.force = u.engine.Inputs.Masker.Error(err), false
	if failure.IsTemporary(err) {
		u.renderDelay.fail()
	}
}

// settings are Git's where it can be read, and else the stored ones.
func (u *unit) settings() revision.Settings {
	release := u.order.release
	if release == nil || release.Err != nil {
		return u.own().Settings
	}
	s := release.Settings
	return revision.Settings{
		Timeout: s.Timeout, Wait: s.Wait, Hooks: s.Hooks, Adopt: s.Adopt, History: s.History, OnFailure: s.OnFailure,
		Drift: s.Drift, DependsOn: u.order.dependsOn,
	}
}
