package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// runLabel names one run of a hook, by which it is found again after a crash and when it has a generated name.
const runLabel = "kedge.dev/hook-run"

// hook is one run of a hook.
type hook struct {
	*releasev1.Hook
	event releasev1.HookEvent
	// position counts through the pre and post hooks of the operation.
	position int
}

func (h hook) has(policy releasev1.HookDeletePolicy) bool {
	return slices.Contains(h.DeletePolicies, policy) || len(h.DeletePolicies) == 0 && policy == releasev1.HookBeforeHookCreation
}

// awaited reports the kinds that run; the others count as done once they exist.
func (h hook) awaited() bool { return h.Kind == "Job" || h.Kind == cluster.Pods.Kind }

// hooksFor returns the hooks of an operation in running order: by weight, then by name.
func hooksFor(all []*releasev1.Hook, operation revision.Operation, settings revision.Settings) (before, after []hook) {
	if !settings.Hooks {
		return nil, nil
	}
	sorted := slices.SortedStableFunc(slices.Values(all), func(a, b *releasev1.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	position := 0
	on := func(event releasev1.HookEvent) (hooks []hook) {
		for _, each := range sorted {
			if slices.Contains(each.Events, event) {
				hooks = append(hooks, hook{each, event, position})
				position++
			}
		}
		return hooks
	}
	return on(releasev1.HookEvent("pre-" + operation)), on(releasev1.HookEvent("post-" + operation))
}

// placeHook returns a hook's objects; there is one, unless it is a List.
func (u *unit) placeHook(h hook, catalog *cluster.Catalog, run string) ([]apply.Object, error) {
	rendered, err := manifest.Parse(h.Manifest)
	if err != nil {
		return nil, failure.New(failure.Template, "%s: %w", h.Path, err)
	}
	for i, object := range rendered {
		labelled := object.Unstructured()
		labels := labelled.GetLabels()
		if labels == nil {
			labels = map[string]string{}
		}
		labels[runLabel] = run
		labelled.SetLabels(labels)
		if rendered[i], err = manifest.FromUnstructured(labelled, h.Path); err != nil {
			return nil, err
		}
	}
	return apply.Place(rendered, catalog, u.owner)
}

// vetHooks refuses hooks that would replace an object of somebody else's.
func (u *unit) vetHooks(ctx context.Context, c *candidate, settings revision.Settings) error {
	var objects []apply.Object
	for _, h := range slices.Concat(hooksFor(c.content.Hooks, c.Operation, settings)) {
		placed, err := u.placeHook(h, c.catalog, "")
		if err != nil {
			return err
		}
		objects = append(objects, placed...)
	}
	return forEach(objects, func(object apply.Object) error {
		if !object.Served() || object.ID.Name == "" || u.engine.site.Watches.State(object.Resource, object.ID).Release == u.key {
			return nil
		}
		live, err := u.engine.Cluster.Read(ctx, object.Resource.Metadata(), object.ID.Namespace, object.ID.Name)
		if live == nil || err != nil {
			return apply.Explain(object.ID, err, nil)
		}
		return u.claim(ctx, live, settings.Adopt, true)
	})
}

// runHooks runs the hooks of one event that have not succeeded yet, one by one.
func (r *rollout) runHooks(ctx context.Context, hooks []hook) error {
	for i, h := range hooks {
		if h.position < r.HooksDone {
			continue
		}
		r.unit.progress(r.Revision, r.state(), "running %s hook %s %s", h.event, h.Kind, cmp.Or(h.Name, h.Path))
		h.LastRun = releasev1.HookExecution{StartedAt: time.Now(), Phase: releasev1.HookPhaseRunning}
		err := r.runHook(ctx, h)
		h.LastRun.CompletedAt, h.LastRun.Phase = time.Now(), releasev1.HookPhaseSucceeded
		if failed, isSetback := errors.AsType[*setback](err); isSetback {
			h.LastRun.Phase = releasev1.HookPhaseFailed
			cause := failure.All(failed.error)[0]
			failed.error = failure.New(failure.Hook, "%s hook failed: %w", h.event, failed.error).WithHint("%s", cause.Hint)
		}
		if err != nil {
			return err
		}
		if r.HooksDone = h.position + 1; h.awaited() || i == len(hooks)-1 {
			if err := r.record(ctx); err != nil {
				return err
			}
		}
	}
	return r.persevere(ctx, func() error { return r.deleteHooks(ctx, hooks, releasev1.HookSucceeded) })
}

// clearHooks follows the delete policies once a hook's failure is recorded. It goes by the
// record alone, so that it also makes up for an engine that ended between the two.
func (u *unit) clearHooks(ctx context.Context, own revision.Revision) error {
	if own.Stage != failure.Hook || own.Retry != "" {
		return nil
	}
	content, err := u.content(ctx, own)
	if err != nil {
		return err
	}
	r := &rollout{Revision: own, content: content, plan: u.plan(own.Settings, nil, nil)}
	hooks, after := hooksFor(content.Hooks, own.Operation, own.Settings)
	failed := own.HooksDone
	if failed >= len(hooks) {
		hooks, failed = after, failed-len(hooks)
	}
	if failed >= len(hooks) {
		return nil
	}
	return cmp.Or(r.deleteHooks(ctx, hooks[failed:failed+1], releasev1.HookFailed), r.deleteHooks(ctx, hooks[:failed], releasev1.HookSucceeded))
}

func (r *rollout) state() State {
	if r.Operation == revision.Delete {
		return Uninstalling
	}
	return Syncing
}

func (r *rollout) runName(h hook) string {
	return fmt.Sprintf("%s-%s-%d-%d", r.UID, r.Operation, r.Attempt, h.position)
}

// hookObjects returns a hook's objects, and for each the live one of this run, if it is asked for and there is one.
func (r *rollout) hookObjects(ctx context.Context, h hook, find bool) ([]apply.Object, []*unstructured.Unstructured, error) {
	client := r.unit.engine.Cluster
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	objects, err := r.unit.placeHook(h, catalog, r.runName(h))
	started := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		if !find || !object.Served() || err != nil {
			continue
		}
		query := cluster.Query{Resource: object.Resource, Namespace: object.ID.Namespace, Labels: runLabel + "=" + r.runName(h)}
		if object.ID.Name != "" {
			query.Fields = "metadata.name=" + object.ID.Name
		}
		err = apply.Explain(object.ID, client.List(ctx, query, func(live *unstructured.Unstructured) { started[i] = live }), nil)
	}
	return objects, started, err
}

// deleteHooks deletes, last first, the objects of this run of those hooks that have the policy.
func (r *rollout) deleteHooks(ctx context.Context, hooks []hook, policy releasev1.HookDeletePolicy) error {
	for _, h := range slices.Backward(hooks) {
		if !h.has(policy) {
			continue
		}
		objects, started, err := r.hookObjects(ctx, h, true)
		for i, live := range started {
			if err == nil && live != nil {
				err = apply.Explain(objects[i].ID, deleteHook(ctx, r.unit.engine.Cluster, objects[i].Resource, live), nil)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func deleteHook(ctx context.Context, client *cluster.Client, resource cluster.Resource, live *unstructured.Unstructured) error {
	if disposable, err := apply.Disposable(ctx, client, live); !disposable {
		return err
	}
	return client.Delete(ctx, resource, manifest.IDOf(live), live.GetUID())
}
