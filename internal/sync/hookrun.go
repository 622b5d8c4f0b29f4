package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/failure"
	"kedge/internal/health"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/watch"
)

func (r *rollout) runHook(ctx context.Context, h hook) error {
	var objects []apply.Object
	find := r.resumed
	err := r.persevere(ctx, func() error {
		var started []*unstructured.Unstructured
		var err error
		if objects, started, err = r.hookObjects(ctx, h, find); err != nil {
			return err
		}
		find = true // a create that got no answer may have happened
		for i, object := range objects {
			if started[i], err = r.startHook(ctx, h, object, started[i]); err != nil {
				return apply.Explain(object.ID, err, nil)
			}
			objects[i].ID = manifest.IDOf(started[i])
		}
		return r.unit.awaitKinds(ctx, objects, r.objects)
	})
	if err != nil || !h.awaited() {
		return err
	}
	return r.awaitHook(ctx, objects[0])
}

// startHook creates a hook's object, unless this run of it has started already.
func (r *rollout) startHook(ctx context.Context, h hook, object apply.Object, started *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	e := r.unit.engine
	if !object.Served() {
		return nil, r.unit.unserved(ctx, object)
	}
	var err error
	if h.awaited() {
		err = e.site.Watches.Ensure(ctx, object.Resource, object.ID.Namespace)
	}
	if started == nil && err == nil {
		err = apply.UntilCurrent(func() (err error) {
			started, err = r.createHook(ctx, h, object)
			return err
		})
	}
	if err == nil && h.awaited() {
		e.site.Watches.Record(object.Resource, started)
	}
	return started, err
}

// createHook replaces what an earlier run left. A Job or Pod always goes, since it would never run again.
func (r *rollout) createHook(ctx context.Context, h hook, object apply.Object) (*unstructured.Unstructured, error) {
	client := r.unit.engine.Cluster
	created, err := apply.Create(ctx, client, object)
	if object.ID.Name == "" || !apierrors.IsConflict(err) && !apierrors.IsInvalid(err) {
		return created, err
	}
	live, readErr := client.Read(ctx, object.Resource, object.ID.Namespace, object.ID.Name)
	if live == nil || readErr != nil {
		return nil, cmp.Or(readErr, err)
	}
	if live.GetLabels()[runLabel] == r.runName(h) {
		return live, nil // an earlier try of this very request made it
	}
	if err := r.unit.claim(ctx, live, r.settings.Adopt, true); err != nil {
		return nil, err
	}
	replace := h.awaited() || h.has(releasev1.HookBeforeHookCreation)
	if replace {
		if replace, err = apply.Disposable(ctx, client, live); err != nil {
			return nil, err
		}
	}
	if replace {
		if err := deleteAndWait(ctx, client, object, live, r.settings.Timeout); err != nil {
			return nil, err
		}
		return apply.Create(ctx, client, object)
	}
	return apply.Force(ctx, client, object, ownership.Judge(object.Unstructured(), live, ownership.Terms{Adopt: true}), ownership.WriteOptions{KeepAdded: true})
}

// awaitHook waits for a Job or Pod to end. One that is gone by then counts by how it was last seen.
func (r *rollout) awaitHook(ctx context.Context, object apply.Object) error {
	u := r.unit
	var state watch.State
	err := u.await(ctx, time.Now().Add(r.settings.Timeout), func() bool {
		state = u.engine.site.Watches.State(object.Resource, object.ID)
		return state.Health.Ended() || !state.Exists()
	})
	if errors.Is(err, errTimeout) {
		state, err = u.engine.site.Watches.Refresh(ctx, object.Resource, object.ID)
	}
	var reason string
	switch {
	case err != nil || state.Health.Phase == health.Finished:
		return err
	case state.Health.Phase == health.Failed:
		reason = r.explain(ctx, object, state.Health, true)
	case state.Exists():
		reason = fmt.Sprintf("not finished after %s: %s", r.settings.Timeout, r.explain(ctx, object, state.Health, true))
	case state.Missed:
		return errInterrupted // as after a crash, it runs again
	default:
		reason = object.ID.String() + " was deleted before it finished"
	}
	return &setback{error: failure.New(failure.Hook, "%s", reason).WithHint("it is not run again until the inputs change, or by kedge sync --force")}
}
