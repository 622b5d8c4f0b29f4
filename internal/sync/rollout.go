package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/revision"
)

// rollout is the work on one stored revision. Each step can be done again, so
// that a rollout which was cut short is simply run from its start.
type rollout struct {
	revision.Revision
	content *revision.Content
	*plan
	// resumed says that an earlier run may have started a hook.
	resumed bool
}

// setback is a failure of the release, as against one of kedge's own bookkeeping.
type setback struct {
	error
	retry revision.Retry
}

func (s *setback) Unwrap() error { return s.error }

// rollOut runs a revision to its end, and records how that went.
func (u *unit) rollOut(ctx context.Context, r *rollout) error {
	err := r.steps(ctx)
	if failed, isSetback := errors.AsType[*setback](err); isSetback && ctx.Err() == nil {
		return r.fail(ctx, failed)
	} else if err != nil {
		return err
	}
	return r.succeed(ctx)
}

func (r *rollout) succeed(ctx context.Context) error {
	r.Status, r.Stage, r.Cause, r.Hint, r.Retry = revision.Deployed, "", "", "", ""
	r.content.Description = title(r.Operation) + " complete"
	if r.Restores != 0 {
		r.content.Description = fmt.Sprintf("Rollback to %d", r.Restores)
	}
	r.content.Leftovers, r.content.Reached = nil, nil
	if err := r.record(ctx); err != nil {
		return err
	}
	r.unit.log().Info("deployed", "revision", r.Number, "commit", r.Commit, "chart", r.ChartName+"-"+r.ChartVersion)
	return nil
}

func (r *rollout) steps(ctx context.Context) error {
	before, after := hooksFor(r.content.Hooks, r.Operation, r.settings)
	if !r.Applied {
		if err := r.runHooks(ctx, before); err != nil {
			return err
		}
		if err := r.applyAndPrune(ctx); err != nil {
			return err
		}
	}
	// A post hook that has run shows that the objects were ready.
	if r.settings.Wait && r.HooksDone <= len(before) {
		if err := r.awaitReady(ctx); err != nil {
			return err
		}
	}
	return r.runHooks(ctx, after)
}

func (r *rollout) applyAndPrune(ctx context.Context) error {
	u := r.unit
	u.progress(r.Revision, Syncing, "applying %d objects", len(r.objects))
	u.guard.Begin(r.objects)
	r.tried = r.resumed
	err := r.persevere(ctx, func() error {
		defer func() { r.tried = true }()
		return r.applyAll(ctx)
	})
	if err != nil {
		return err
	}
	if err := r.persevere(ctx, func() error { return r.prune(ctx) }); err != nil {
		return err
	}
	r.Applied, r.content.Leftovers = true, nil
	// Applying again after a crash is harmless, except to a Job that has run and gone by then.
	if slices.ContainsFunc(r.objects, func(object apply.Object) bool { return object.ID.Kind == "Job" || object.ID.Kind == cluster.Pods.Kind }) {
		return r.record(ctx)
	}
	u.history = u.history.With(r.Revision)
	u.shareHistory()
	return nil
}

// schemaLag is how long an API server may go on validating by the schema that a CRD had before.
const schemaLag = time.Second

// persevere repeats a step, until the release's timeout, while it fails for
// reasons that say nothing about the release, such as a webhook that is starting.
func (r *rollout) persevere(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(r.settings.Timeout)
	var delay backoff
	for {
		err := step()
		if _, isSetback := errors.AsType[*setback](err); err == nil || isSetback || errors.Is(err, errInterrupted) || ctx.Err() != nil {
			return err
		}
		transient := time.Since(r.defined) < schemaLag ||
			!slices.ContainsFunc(failure.All(err), func(each *failure.Error) bool { return !cluster.IsTransient(each) })
		delay.fail()
		switch overdue := delay.until.After(deadline); {
		case transient && overdue && cluster.IsUnreachable(err):
			return err // an outage is no reason to restore or revert
		case !transient || overdue:
			return &setback{error: err, retry: revision.RetryLater}
		}
		delay.delay = min(delay.delay, 2*time.Second)
		r.unit.progress(r.Revision, Syncing, "trying again: %v", err)
		if err := r.unit.pause(ctx, delay.until); err != nil {
			return err
		}
	}
}

func (r *rollout) record(ctx context.Context) (err error) {
	r.Revision, err = r.unit.save(ctx, r.Revision, r.content)
	return err
}

// fail records a setback, unless it is recorded already.
func (r *rollout) fail(ctx context.Context, failed *setback) error {
	u := r.unit
	told := Status{}.with(Failed, u.engine.Inputs.Masker.Error(failed.error)).at(failure.API)
	stored := u.history.Numbered(r.Number)
	u.hooksCleared = false
	if r.Stage, r.Cause, r.Hint, r.Retry = told.Stage, told.Message, told.Hint, failed.retry; r.Retry == revision.RetryLater {
		u.actionDelay.fail()
	}
	if r.Operation != revision.Delete {
		r.Status = revision.Failed
	}
	reached := r.content.Reached
	if r.content.Reached = nil; !r.Applied {
		r.content.Reached = u.reached(ctx, r.content)
	}
	r.content.Description = fmt.Sprintf("%s failed: %s", title(r.Operation), strings.SplitN(r.Cause, "\n", 2)[0])
	if r.Progress != stored.Progress || !slices.Equal(reached, r.content.Reached) {
		if err := r.record(ctx); err != nil {
			return err
		}
	}
	if s := u.situation(); s.own.Status == revision.Failed && s.afterFailure() == restore {
		u.actionDelay = backoff{}
		u.log().Error("failed", "stage", r.Stage, "error", r.Cause)
	}
	return nil
}

func title(operation revision.Operation) string {
	if operation == revision.Delete {
		return "Uninstall"
	}
	return strings.ToUpper(string(operation[:1])) + string(operation[1:])
}
