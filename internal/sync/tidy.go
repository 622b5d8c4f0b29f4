package sync

import (
	"context"
	"reflect"
	"slices"

	"kedge/internal/revision"
)

// tidy settles the revisions before the latest, and keeps the stored settings
// current. Nothing depends on when it runs, so a crash merely puts it off.
func (u *unit) tidy(ctx context.Context, s *situation) error {
	if s.own.Number == 0 || s.changedByHand() {
		return nil
	}
	if err := u.closeEarlier(ctx, nil); err != nil {
		return err
	}
	for _, r := range u.history.Surplus(s.settings.History) {
		if err := u.deleteRevision(ctx, r); err != nil {
			return err
		}
	}
	u.unmaskDeleted()
	for _, r := range u.history {
		if r.Owner == "" { // from before adoption
			if err := u.annotate(ctx, r); err != nil {
				return err
			}
		}
	}
	own, settings := u.own(), s.settings
	// These two matter only while a revision is being deployed, so a change of them alone isn't worth a write.
	settings.Timeout, settings.Wait = own.Settings.Timeout, own.Settings.Wait
	forgiven := own.Rejected != nil && s.digest == own.InputDigest && s.digest != ""
	if !forgiven && sameSettings(own.Settings, settings) {
		return nil
	}
	if own.Settings = settings; forgiven {
		own.Rejected = nil // Git has gone back too, so the same inputs may be tried once more
	}
	return u.annotate(ctx, own)
}

func sameSettings(a, b revision.Settings) bool {
	if len(a.Drift.Ignore) == 0 && len(b.Drift.Ignore) == 0 {
		a.Drift.Ignore, b.Drift.Ignore = nil, nil
	}
	return reflect.DeepEqual(a, b)
}

// closeEarlier ends the revisions that a later one has overtaken. Contents at hand are given by number.
func (u *unit) closeEarlier(ctx context.Context, contents map[int]*revision.Content) error {
	latest, good := u.history.Latest(), u.history.LastGood()
	for _, r := range slices.Clone(u.history) {
		unfinished := r.Status.Pending() || r.Status == revision.Uninstalling
		if r.Number == latest.Number || !unfinished && (r.Status != revision.Deployed || r.Number >= good.Number) {
			continue
		}
		content := contents[r.Number]
		if content == nil {
			var err error
			if content, err = u.content(ctx, r); err != nil {
				return err
			}
		}
		if r.Status.Pending() {
			r.Status, r.Cause = revision.Failed, "overtaken by a later revision"
			content.Description, content.Reached = "Overtaken by a later revision", u.reached(ctx, content)
		} else {
			r.Status = revision.Superseded
		}
		if _, err := u.save(ctx, r, content); err != nil {
			return err
		}
	}
	return nil
}
