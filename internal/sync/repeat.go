package sync

import (
	"context"
	"errors"

	"kedge/internal/revision"
)

// restore undoes a failed revision.
func (u *unit) restore(ctx context.Context, s *situation) error {
	return u.repeat(ctx, s, s.history.LastGood(), revision.Rollback, rejectionOf(s.own))
}

// reinstate undoes a manual Helm command.
func (u *unit) reinstate(ctx context.Context, s *situation) error {
	if err := u.notRetakenByFlux(ctx, s); err != nil {
		return err
	}
	operation := revision.Rollback
	if s.uninstalledByHand() {
		operation = revision.Install
	}
	if s.own.Applied {
		return u.repeat(ctx, s, s.own, operation, s.own.Rejected)
	}
	return u.repeat(ctx, s, s.history.LastApplied(), operation, rejectionOf(s.own))
}

func rejectionOf(failed revision.Revision) *revision.Rejection {
	return &revision.Rejection{Commit: failed.Commit, InputDigest: failed.InputDigest, Stage: failed.Stage, Cause: failed.Cause}
}

// repeat makes a new revision of an earlier one's content, with no render.
func (u *unit) repeat(ctx context.Context, s *situation, source revision.Revision, operation revision.Operation, rejected *revision.Rejection) error {
	content, objects, err := u.reopen(ctx, source)
	if err != nil {
		return err
	}
	if content.Leftovers, err = u.leftovers(ctx, objects); err != nil {
		return err
	}
	r := u.next(s, operation)
	r.Commit, r.InputDigest, r.ChartDigest, r.Restores, r.Rejected = source.Commit, source.InputDigest, source.ChartDigest, source.Number, rejected
	if content.Metadata == nil {
		return errors.New("the revision to restore names no chart")
	}
	r.ChartName, r.ChartVersion = content.Metadata.Name, content.Metadata.Version
	return u.begin(ctx, s, &rollout{Revision: r, content: content.Copy(), plan: u.plan(s.settings, objects, content.Leftovers)})
}
