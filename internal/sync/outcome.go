package sync

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"kedge/internal/failure"
	"kedge/internal/revision"
)

// statusOf describes the release by one of its revisions.
func (u *unit) statusOf(r revision.Revision, state State) Status {
	return Status{
		State: state, Revision: r.Number, Commit: r.Commit, GoodCommit: u.history.LastGood().Commit,
		Chart: r.ChartName, ChartVersion: r.ChartVersion, ChartDigest: r.ChartDigest,
	}
}

// outcome says where a release at rest stands; the first case that fits is the one that matters most.
func (u *unit) outcome(s *situation) Status {
	status, latest := u.statusOf(s.own, Deployed), s.history.Latest()
	about := func(state State, err error) Status {
		status.Commit = cmp.Or(u.order.round.commit, status.Commit)
		return status.with(state, u.engine.Inputs.Masker.Error(err))
	}
	u.engine.mutex.Lock()
	before, blocker := u.shared.status, ""
	if u.shared.waitsFor != nil {
		blocker = u.shared.waitsFor.shared.folder
	}
	u.engine.mutex.Unlock()
	switch {
	case latest.Disowned:
		return u.statusOf(latest, Disowned)
	case s.foreign():
		return about(Failed, foreignRelease(s))
	case s.suspended:
		return status.with(Suspended, nil)
	case u.trouble != nil:
		return about(Failed, u.trouble).at(failure.API)
	case u.refusal != nil:
		return about(Failed, u.refusal)
	case u.order.braked != nil:
		return about(Failed, u.order.braked)
	case s.helmAtWork():
		return status.with(Waiting, errors.New("a helm command is at work on the release"))
	case u.order.held && (s.wantsRevision() || s.presence == absent):
		return about(Held, errors.New("the sync window is closed"))
	case blocker != "" && s.presence == absent:
		return about(Waiting, fmt.Errorf("%s depends on it", blocker))
	case blocker != "":
		return about(Waiting, fmt.Errorf("waits for %s", blocker))
	case s.uninstalledByHand():
		return status.with(Failed, failure.New(failure.Ownership, "it was uninstalled by hand").WithHint("kedge sync --force installs it again"))
	case s.own.Cause != "":
		status.State, status.Stage, status.Message, status.Hint = Failed, s.own.Stage, s.own.Cause, s.own.Hint
		return status
	case s.rejected():
		rejected := s.own.Rejected
		status.State, status.Commit, status.Stage = Failed, rejected.Commit, rejected.Stage
		status.Message = fmt.Sprintf("%s; revision %d was restored", rejected.Cause, s.own.Restores)
		status.Hint = "commit a fix or a rollback; kedge sync --force tries the same inputs again"
		return status
	case s.presence == unheardOf && before.Revision == s.own.Number && before.State == Failed:
		return before // what Git asked for has failed, as far as is known
	case s.own.Status != revision.Deployed && !s.changedByHand():
		return status.with(Pending, nil)
	default:
		return status
	}
}

func foreignRelease(s *situation) error {
	latest := s.history.Latest()
	if latest.Owner == s.id {
		return failure.New(failure.Ownership, "a newer kedge wrote revision %d; nothing was changed", latest.Number).WithHint("upgrade kedge")
	}
	return failure.New(failure.Ownership, "Helm release %s belongs to the environment with id %s; nothing was changed", latest.Key, latest.Owner).
		WithHint("give this release another name or namespace, or set id: %s in environment.yaml if it is the same environment", latest.Owner).Retry()
}

// progress tells what the release is doing, unless it is only trying a failure again.
func (u *unit) progress(r revision.Revision, state State, format string, args ...any) {
	if u.retrying {
		return
	}
	status := u.statusOf(r, state)
	status.Message = u.engine.Inputs.Masker.Text(fmt.Sprintf(format, args...))
	u.publish(status)
}

// publish completes a status, and tells of it if it is news.
func (u *unit) publish(status Status) Status {
	e := u.engine
	e.mutex.Lock()
	before := u.shared.status
	status.Environment, status.Release, status.Namespace, status.Name = e.Environment, u.shared.folder, u.key.Namespace, u.key.Name
	if status.Kept = u.kept; u.kept == nil && status.Revision == before.Revision {
		status.Kept = before.Kept
	}
	if status.State == before.State && status.Message == before.Message && status.Revision == before.Revision {
		status.Commit = cmp.Or(before.Commit, status.Commit) // a later commit that changes nothing about it isn't the cause
	}
	status.Started, status.Since = before.Started, before.Since
	if status.Commit != before.Commit || status.State != before.State && u.order.round.began.After(before.Since) {
		status.Started = u.order.round.began
	}
	if status.State != before.State || status.Commit != before.Commit {
		status.Since = time.Now()
	}
	u.shared.status = status
	e.mutex.Unlock()
	if reflect.DeepEqual(before, status) {
		return status
	}
	if status.State == Failed && status.Message != before.Message {
		u.log().Error("failed", "stage", status.Stage, "error", status.Message, "hint", status.Hint)
	}
	if e.OnStatus != nil {
		e.OnStatus(before, status)
	}
	return status
}
