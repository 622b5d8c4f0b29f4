package sync

import (
	"time"

	"kedge/internal/environment"
	"kedge/internal/revision"
)

// action is what a unit does next.
type action int

const (
	rest      action = iota // guard what was last applied
	standBy                 // Helm is at work, or the release is somebody else's: not even repair
	deploy                  // render and make a revision
	resume                  // carry on with the latest revision
	restore                 // undo a failed revision by a copy of the last good one
	reinstate               // undo a manual Helm command by a copy of what kedge last applied
	uninstall
	forget // nothing is wanted and nothing is there
)

// situation is all that the choice of an action depends on. It goes by pointer, for
// copies would stay on the stack of each release that waits.
type situation struct {
	id      string
	history revision.History
	// own is kedge's latest revision, which somebody may have deleted from the history since.
	own      revision.Revision
	settings revision.Settings
	presence presence
	// digest is that of the wanted inputs; it is empty if they can't be read.
	digest string
	force  bool
	// mayChange is false while a window, a dependency, the brake or a refusal holds back Git's state.
	mayChange bool
	// blocked says that the obstacle is another release.
	blocked   bool
	suspended bool
	// delayed says that the last action failed too recently to try again.
	delayed bool
	ready   bool
	now     time.Time
}

func decide(s *situation) action {
	latest := s.history.Latest()
	switch {
	case s.presence == absent && latest.Owner != s.id:
		return forget
	case s.foreign() || s.helmAtWork():
		return standBy
	case s.suspended || s.delayed:
		return rest
	case s.presence != present && s.own.Operation == revision.Delete:
		if s.own.Cause != "" && s.own.Retry == "" && !s.force {
			return standBy // a delete hook failed
		}
		return uninstall
	case s.presence == absent && s.mayChange:
		return uninstall
	case s.wantsRevision() && s.mayChange:
		return deploy
	case s.own.Number == 0 || s.own.Operation == revision.Delete:
		return rest
	case s.changedByHand():
		if s.settings.Drift.Mode == environment.DriftRevert && (s.own.Applied || s.history.LastApplied().Number != 0) {
			return reinstate
		}
		return rest
	case s.own.Status.Pending():
		return resume
	case s.own.Status == revision.Failed:
		return s.afterFailure()
	default:
		return rest
	}
}

func (s *situation) afterFailure() action {
	switch {
	case s.settings.OnFailure != environment.Hold && s.own.Restores == 0 && s.history.LastGood().Number != 0:
		return restore
	case s.own.Retry == revision.RetryLater, s.own.Retry == revision.RetryWhenReady && (s.ready || !s.settings.Wait):
		return resume
	default:
		return rest
	}
}

// foreign reports a release that this engine must never change.
func (s *situation) foreign() bool {
	latest := s.history.Latest()
	return latest.Disowned || latest.Owner != "" && latest.Owner != s.id || s.history.LatestByKedge().Format > revision.Format
}

// helmAtWork reports a manual Helm command that may still be running.
func (s *situation) helmAtWork() bool { return s.now.Before(s.helmDeadline()) }

// helmDeadline is when a manual Helm command counts as dead; zero if none is under way.
func (s *situation) helmDeadline() time.Time {
	latest := s.history.Latest()
	upgrading := latest.Status.Pending() && !latest.ByKedge()
	uninstalling := latest.Status == revision.Uninstalling && latest.Operation != revision.Delete
	switch {
	case latest.Owner != s.id:
		return time.Time{}
	case upgrading || uninstalling:
		return latest.Modified.Add(s.settings.Timeout)
	case latest.Status == revision.Uninstalled:
		return latest.Modified.Add(purgeTime)
	default:
		return time.Time{}
	}
}

// purgeTime is what Helm gets to delete the revisions of a release that it has uninstalled.
const purgeTime = 2 * time.Second

func (s *situation) wantsRevision() bool {
	switch {
	case s.presence != present || s.digest == "":
		return false
	case s.force, s.own.Number == 0, s.own.Operation == revision.Delete:
		return true
	case s.uninstalledByHand() && !s.own.Applied:
		return true // there is nothing to go back to
	default:
		return s.digest != s.own.InputDigest && !s.rejected()
	}
}

// rejected reports that the wanted inputs are those that failed and were undone.
func (s *situation) rejected() bool {
	return s.own.Rejected != nil && (s.digest == "" || s.digest == s.own.Rejected.InputDigest)
}

// changedByHand reports that the history no longer ends with kedge's revision as kedge left it.
func (s *situation) changedByHand() bool {
	latest := s.history.Latest()
	return s.own.Number != 0 && (latest.UID != s.own.UID || latest.Status == revision.Superseded || s.uninstalledByHand())
}

func (s *situation) uninstalledByHand() bool {
	latest := s.history.Latest()
	gone := latest.Number == 0 || latest.Status == revision.Uninstalled || latest.Status == revision.Uninstalling
	return gone && s.own.Number != 0 && s.own.Operation != revision.Delete
}

// operation says which hooks a new revision runs. It stays an install until something has deployed.
func (s *situation) operation() revision.Operation {
	switch {
	case s.own.Operation == revision.Delete && s.own.Applied:
		return revision.Upgrade // the uninstall stopped before it deleted anything
	case s.own.Operation == revision.Delete, s.uninstalledByHand(), s.history.Latest().Status == revision.Uninstalled, s.history.LastGood().Number == 0:
		return revision.Install
	default:
		return revision.Upgrade
	}
}
