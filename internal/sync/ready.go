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
	"kedge/internal/drift"
	"kedge/internal/failure"
	"kedge/internal/health"
	"kedge/internal/revision"
)

const (
	// firstDiagnosis is how long a wait goes on before kedge looks for the reason; then it looks ever less often.
	firstDiagnosis = 15 * time.Second
	maxDiagnosed   = 3
	// Releases that still wait share these. Many wait when the controllers are behind, and
	// listing pods and events for each would slow them further. A failure is always diagnosed.
	diagnosesAtOnce, diagnosesPerSecond = 40, 2
)

// awaitReady waits until every object is ready, one has given up, or the time is over.
func (r *rollout) awaitReady(ctx context.Context) error {
	u := r.unit
	if err := r.persevere(ctx, func() error { return u.guard.Watch(ctx) }); err != nil {
		return err
	}
	if u.waitingSince.revision != r.UID {
		u.waitingSince.revision, u.waitingSince.at = r.UID, time.Now()
	}
	deadline := u.waitingSince.at.Add(r.settings.Timeout)
	patience := firstDiagnosis
	for {
		var laggards []drift.Laggard
		told := 0
		err := u.await(ctx, earlier(deadline, time.Now().Add(patience)), func() bool {
			laggards = u.guard.Laggards()
			if len(laggards) != told && len(laggards) > 0 && patience == firstDiagnosis {
				u.progress(r.Revision, Progressing, "waiting for %s", summary(laggards))
			}
			told = len(laggards)
			return len(laggards) == 0 || slices.ContainsFunc(laggards, func(l drift.Laggard) bool { return l.Missing || l.Phase == health.Failed })
		})
		if errors.Is(err, errTimeout) && !time.Now().Before(deadline) {
			if laggards, err = r.confirm(ctx, laggards); err != nil {
				return err
			}
		}
		switch {
		case err != nil && !errors.Is(err, errTimeout) || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case len(laggards) == 0:
			return nil
		case slices.ContainsFunc(laggards, func(l drift.Laggard) bool { return l.Phase == health.Failed }):
			return &setback{error: failure.New(failure.Readiness, "%s", r.diagnose(ctx, laggards, true)).
				WithHint("it won't run again by itself: delete it, and then commit a fix or run kedge sync --force")}
		// A stall must last: a Deployment that is rolled back shows that of the failed rollout for a moment.
		case err != nil && slices.ContainsFunc(laggards, func(l drift.Laggard) bool { return l.Phase == health.Stalled }):
			return &setback{error: failure.New(failure.Readiness, "%s", r.diagnose(ctx, laggards, false)), retry: revision.RetryWhenReady}
		case !time.Now().Before(deadline):
			return &setback{
				error: failure.New(failure.Readiness, "not ready after %s: %s", r.settings.Timeout, r.diagnose(ctx, laggards, false)),
				retry: revision.RetryWhenReady,
			}
		case err == nil: // something was deleted meanwhile
			if err := r.replenish(ctx, laggards); err != nil {
				return err
			}
		case u.engine.diagnoses.Allow():
			u.progress(r.Revision, Progressing, "%s", r.diagnose(ctx, laggards, false))
			patience *= 2
		}
	}
}

// confirm reads the laggards before they are blamed, and returns those that remain.
func (r *rollout) confirm(ctx context.Context, laggards []drift.Laggard) ([]drift.Laggard, error) {
	for _, laggard := range laggards {
		if _, err := r.unit.engine.site.Watches.Refresh(ctx, laggard.Resource, laggard.ID); cluster.IsTransient(err) {
			return nil, apply.Explain(laggard.ID, err, nil)
		}
	}
	return r.unit.guard.Laggards(), nil
}

func (r *rollout) replenish(ctx context.Context, laggards []drift.Laggard) error {
	for _, laggard := range laggards {
		if !laggard.Missing {
			continue
		}
		if err := r.persevere(ctx, func() error { return r.put(ctx, laggard.Object) }); err != nil {
			return err
		}
	}
	return r.unit.pause(ctx, time.Now().Add(firstDelay)) // in case somebody keeps deleting it
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func summary(laggards []drift.Laggard) string {
	if len(laggards) == 1 {
		return laggards[0].ID.String()
	}
	return fmt.Sprintf("%s and %d more", laggards[0].ID, len(laggards)-1)
}

// diagnose says of the worst few objects why they aren't ready, down to their pods.
func (r *rollout) diagnose(ctx context.Context, laggards []drift.Laggard, withLogs bool) string {
	slices.SortStableFunc(laggards, func(a, b drift.Laggard) int { return int(b.Phase) - int(a.Phase) })
	var reasons []string
	for _, laggard := range laggards[:min(len(laggards), maxDiagnosed)] {
		reasons = append(reasons, r.explain(ctx, laggard.Object, laggard.Health, withLogs && laggard.Phase == health.Failed))
	}
	if len(laggards) > maxDiagnosed {
		reasons = append(reasons, fmt.Sprintf("and %d more", len(laggards)-maxDiagnosed))
	}
	return strings.Join(reasons, "; ")
}

func (r *rollout) explain(ctx context.Context, object apply.Object, state health.Health, withLog bool) string {
	u := r.unit
	text := fmt.Sprintf("%s: %s", object.ID, state.Reason)
	if u.maskHistory(ctx) != nil { // a pod of an earlier revision may quote that one's secrets
		return text
	}
	diagnosis := health.Diagnose(ctx, u.engine.Cluster, object.Resource, object.ID)
	if diagnosis.Reason != "" && !strings.HasSuffix(diagnosis.Reason, state.Reason) {
		text += ": " + diagnosis.Reason
	}
	if !withLog {
		return text
	}
	if tail := diagnosis.LogTail(ctx, u.engine.Cluster); tail != "" {
		// It is masked before it is cut, and cut at its start, for the end says most.
		tail = r.maskLog(tail)
		text += "; its log ends:\n" + strings.ToValidUTF8(tail[max(0, len(tail)-maxMessage/2):], "")
	}
	return text
}
