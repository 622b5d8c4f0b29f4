package sync

import (
	"fmt"
	"time"

	"kedge/internal/drift"
	"kedge/internal/environment"
	"kedge/internal/manifest"
)

// noteByHand opens, or closes, the finding of a manual Helm command.
func (u *unit) noteByHand(s *situation) {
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

// noteVanished opens the finding of a release that vanished while no engine was running.
func (u *unit) noteVanished(s *situation) {
	if u.wasDeployed != 0 && len(s.history) == 0 && u.byHand == nil && s.settings.Drift.Mode != environment.DriftOff {
		u.byHand = new(u.helmFinding(fmt.Sprintf("revision %d", u.wasDeployed), "uninstalled", "helm uninstall"))
	}
	u.wasDeployed = 0
}
