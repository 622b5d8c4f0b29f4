package sync

import (
	"cmp"
	"context"
	"slices"
	gosync "sync"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/crds"
	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// Plan is what a sync would do to one release.
type Plan struct {
	Release            string
	Err                error
	Install, Uninstall bool
	// Changes may hold objects that turn out to be equal before and after.
	Changes []Change
	// Hooks are those that would run, in order.
	Hooks []*releasev1.Hook
}

// Change is one object as it is and as it would be; nil stands for absent. Neither is masked.
type Change struct {
	ID            manifest.ID
	Before, After *unstructured.Unstructured
	// Kept marks an object that is no longer rendered and would stay.
	Kept bool
	// Refusal says why the change would fail.
	Refusal string
}

// Preview returns what a sync of an environment, or of one folder of it, would do. It sends reads and dry runs alone.
func Preview(ctx context.Context, client *cluster.Client, resolver *inputs.Resolver, env *environment.Environment, only string) ([]Plan, error) {
	var mutex gosync.Mutex
	var plans []Plan
	err := survey(ctx, Config{Cluster: client, Inputs: resolver, Only: only}, env, func(ctx context.Context, u *unit) {
		plan := Plan{Release: u.folder()}
		if plan.Err = u.preview(ctx, &plan); plan.Err == nil && len(plan.Changes) > 0 {
			plan.Err = u.maskHistory(ctx)
		}
		slices.SortFunc(plan.Changes, func(a, b Change) int { return a.ID.Compare(b.ID) })
		mutex.Lock()
		defer mutex.Unlock()
		plans = append(plans, plan)
	})
	slices.SortFunc(plans, func(a, b Plan) int { return cmp.Compare(a.Release, b.Release) })
	return plans, err
}

func (u *unit) preview(ctx context.Context, out *Plan) error {
	var resolved *inputs.Inputs
	if u.order.presence == present {
		if resolved = u.resolve(ctx); resolved == nil {
			return cmp.Or(u.refusal, ctx.Err())
		}
	}
	if err := u.refresh(ctx); err != nil {
		return err
	}
	s := u.situation()
	u.guard.Configure(s.settings.Drift)
	switch {
	case s.history.Latest().Disowned:
		return nil
	case s.foreign():
		return foreignRelease(s)
	case s.presence == absent:
		return u.previewUninstall(ctx, s, out)
	case s.wantsRevision():
		return u.previewRevision(ctx, s, resolved, out)
	case !s.own.Applied:
		content, objects, err := u.reopen(ctx, s.own)
		if err != nil {
			return err
		}
		return u.plan(s.settings, objects, content.Leftovers).previewRollout(ctx, content, out)
	case s.settings.Drift.Mode == environment.DriftRevert:
		objects := slices.DeleteFunc(u.guard.Objects(), func(object apply.Object) bool { return u.guard.RanToEnd(object.ID) })
		return u.plan(s.settings, objects, nil).preview(ctx, out)
	default:
		return nil
	}
}

func (u *unit) previewUninstall(ctx context.Context, s *situation, out *Plan) error {
	out.Uninstall = true
	content, err := u.content(ctx, s.history.Latest())
	if err != nil {
		return err
	}
	out.addHooks(content.Hooks, revision.Delete, s.settings)
	ids, err := u.leftovers(ctx, nil)
	if err != nil {
		return err
	}
	return u.previewRemoval(ctx, apply.Removal{IDs: ids, Uninstall: true}, out)
}

func (u *unit) previewRevision(ctx context.Context, s *situation, resolved *inputs.Inputs, out *Plan) error {
	c, p, err := u.draft(ctx, s, resolved)
	if err != nil {
		return err
	}
	out.Install = c.Operation == revision.Install
	out.addHooks(c.content.Hooks, c.Operation, s.settings)
	for _, shipped := range c.shipped {
		step, err := crds.Plan(ctx, u.engine.Cluster, shipped, crds.Source{Name: c.ChartName, Version: c.ChartVersion})
		if err != nil {
			return apply.Explain(shipped.ID, err, nil)
		}
		if step.Object != nil {
			out.Changes = append(out.Changes, predict(ctx, u.engine.Cluster, *step.Object, step.Judgement, ownership.WriteOptions{KeepAdded: true}))
		}
	}
	return p.previewRollout(ctx, c.content, out)
}

func (p *plan) previewRollout(ctx context.Context, content *revision.Content, out *Plan) error {
	if err := p.preview(ctx, out); err != nil {
		return err
	}
	return p.unit.previewRemoval(ctx, p.pruning(content), out)
}

func (p *Plan) addHooks(all []*releasev1.Hook, operation revision.Operation, settings revision.Settings) {
	for _, h := range slices.Concat(hooksFor(all, operation, settings)) {
		p.Hooks = append(p.Hooks, h.Hook)
	}
}

func (u *unit) previewRemoval(ctx context.Context, removal apply.Removal, out *Plan) error {
	removal.IDs = u.withoutWanted(ctx, removal.IDs)
	unwanted, err := u.planRemoval(ctx, removal)
	for _, each := range unwanted {
		out.Changes = append(out.Changes, Change{ID: each.ID, Before: each.Live, Kept: each.Kept != ""})
	}
	return err
}

func (p *plan) preview(ctx context.Context, out *Plan) error {
	client := p.unit.engine.Cluster
	var mutex gosync.Mutex
	return forEach(p.objects, func(object apply.Object) error {
		if p.inPlace(object) || !object.Served() {
			return nil
		}
		live, err := client.Read(ctx, object.Resource, object.ID.Namespace, object.ID.Name)
		if err != nil {
			return apply.Explain(object.ID, err, nil)
		}
		var judgement *ownership.Judgement
		if live != nil {
			judgement, err = p.judge(ctx, object, live)
		}
		change := Change{ID: object.ID, Before: live, After: object.Unstructured()}
		if err == nil {
			change = predict(ctx, client, object, judgement, p.writeOptions())
		} else if change.Refusal = err.Error(); judgement != nil {
			change.After = judgement.Wanted(p.writeOptions())
		}
		mutex.Lock()
		defer mutex.Unlock()
		out.Changes = append(out.Changes, change)
		return nil
	})
}

// predict asks the server, and falls back on what is rendered where the server can't say yet.
func predict(ctx context.Context, client *cluster.Client, object apply.Object, judgement *ownership.Judgement, options ownership.WriteOptions) Change {
	change := Change{ID: object.ID, After: object.Unstructured()}
	predicted, err := apply.Predict(ctx, client, object, judgement, options)
	if judgement != nil {
		if change.Before, change.After = judgement.Live, predicted; err != nil {
			change.After = judgement.Wanted(options)
		}
	}
	// A new object's namespace or kind may not exist yet, and a status update may have come between.
	if refusal := apply.Explain(object.ID, err, judgement); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) &&
		!apierrors.IsForbidden(err) && (!isImmutable(refusal) || !replaceable(object)) {
		change.Refusal = refusal.Error()
	}
	return change
}
