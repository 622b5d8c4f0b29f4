package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"kedge/internal/apply"
	"kedge/internal/failure"
	"kedge/internal/revision"
)

// uninstall removes the release's objects and then its revisions. The latest is
// marked first and deleted last, so that an uninstall which was cut short goes on.
func (u *unit) uninstall(ctx context.Context, s *situation) error {
	latest := s.history.Latest()
	content, err := u.content(ctx, latest)
	if err != nil {
		return err
	}
	u.maskStored(latest, content)
	r := &rollout{Revision: latest, content: content, plan: u.plan(s.settings, nil, nil)}
	switch {
	case latest.Operation != revision.Delete:
		err = r.beginUninstall(ctx, s)
	case s.force && latest.Stage == failure.Hook:
		err = r.rewindHooks(ctx)
	default:
		r.resumed = true
	}
	if err != nil {
		return err
	}
	u.retrying, u.force = r.Cause != "" && !s.force, false
	u.progress(r.Revision, Uninstalling, "deleting %d objects", len(content.Leftovers))
	err = r.dismantle(ctx)
	if failed, isSetback := errors.AsType[*setback](err); isSetback && ctx.Err() == nil {
		return r.fail(ctx, failed)
	} else if err != nil {
		return err
	}
	for _, each := range slices.Clone(u.history) {
		if err := u.deleteRevision(ctx, each); err != nil {
			return err
		}
	}
	u.uninstalled = r.Revision
	u.remember(revision.Revision{}, nil)
	u.shareHistory()
	u.log().Info("uninstalled")
	return nil
}

// beginUninstall marks the latest revision, and notes in it all that is to be deleted.
func (r *rollout) beginUninstall(ctx context.Context, s *situation) (err error) {
	if r.content.Leftovers, err = r.unit.leftovers(ctx, nil); err != nil {
		return err
	}
	if !r.ByKedge() {
		r.Record = r.unit.next(s, revision.Delete).Record
	}
	// Applied now stands for a release that was deployed and stays whole while its pre-delete hooks run.
	before, _ := hooksFor(r.content.Hooks, revision.Delete, r.settings)
	whole := len(before) > 0 && s.history.LastGood().Number != 0
	r.Status, r.Progress = revision.Uninstalling, revision.Progress{Operation: revision.Delete, Applied: whole}
	r.content.Description = "Uninstall under way"
	return r.record(ctx)
}

// rewindHooks goes back to the first hook of the event that failed, since the failure may have deleted those before it.
func (r *rollout) rewindHooks(ctx context.Context) error {
	next := revision.Progress{Operation: revision.Delete, Applied: r.Applied, Attempt: r.Attempt + 1}
	if before, _ := hooksFor(r.content.Hooks, revision.Delete, r.settings); r.HooksDone >= len(before) {
		next.HooksDone = len(before)
	}
	r.Progress = next
	return r.record(ctx)
}

func (r *rollout) dismantle(ctx context.Context) error {
	before, after := hooksFor(r.content.Hooks, revision.Delete, r.settings)
	if err := r.runHooks(ctx, before); err != nil {
		return err
	}
	if r.Applied {
		r.Applied = false
		if err := r.record(ctx); err != nil {
			return err
		}
	}
	if err := r.persevere(ctx, func() error { return r.deleteAll(ctx) }); err != nil {
		return err
	}
	return r.runHooks(ctx, after)
}

// deleteAll deletes the custom resources first, while the operator that finalizes them still runs.
func (r *rollout) deleteAll(ctx context.Context) error {
	unwanted, err := r.unit.letGo(ctx, apply.Removal{IDs: r.content.Leftovers, Uninstall: true})
	if err != nil {
		return err
	}
	isCustom := func(each apply.Unwanted) bool { return apply.IsCustom(each.ID.Group) }
	if err := r.deleteAndAwait(ctx, slices.DeleteFunc(slices.Clone(unwanted), func(each apply.Unwanted) bool { return !isCustom(each) })); err != nil {
		return err
	}
	return r.deleteAndAwait(ctx, slices.DeleteFunc(unwanted, isCustom))
}

func (r *rollout) deleteAndAwait(ctx context.Context, unwanted []apply.Unwanted) error {
	e := r.unit.engine
	for _, each := range unwanted {
		if err := e.site.Watches.Ensure(ctx, each.Resource, each.ID.Namespace); err != nil {
			return apply.Explain(each.ID, err, nil)
		}
	}
	if err := apply.Delete(ctx, e.Cluster, unwanted); err != nil {
		return err
	}
	err := r.unit.await(ctx, time.Now().Add(r.settings.Timeout), func() bool {
		unwanted = slices.DeleteFunc(unwanted, func(each apply.Unwanted) bool {
			state := e.site.Watches.State(each.Resource, each.ID)
			return !state.Exists() || state.UID != each.Live.GetUID()
		})
		return len(unwanted) == 0
	})
	if errors.Is(err, errTimeout) {
		return failure.New(failure.Readiness, "%s is still there after %s, held by the finalizers %v", unwanted[0].ID, r.settings.Timeout, unwanted[0].Live.GetFinalizers())
	}
	return err
}
