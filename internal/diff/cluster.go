package diff

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/mask"
	"kedge/internal/sync"
)

// Cluster compares an environment, or one folder of it, with what runs. It sends reads and dry runs alone.
func Cluster(ctx context.Context, client *cluster.Client, resolver *inputs.Resolver, env *environment.Environment, only string) (*Report, error) {
	plans, err := sync.Preview(ctx, client, resolver, env, only)
	if err != nil {
		return nil, err
	}
	if _, err := env.Select(only); err != nil && len(plans) == 0 {
		return nil, err
	}
	releases := make([]*Release, len(plans))
	for i, plan := range plans {
		releases[i] = &Release{Environment: env.Name, Release: plan.Release, Cluster: env.Cluster, Action: Unchanged}
		releases[i].addPlan(plan, resolver.Masker)
		if release, err := env.Release(plan.Release); err == nil && release.Err == nil && release.Pin != "" && !plan.Uninstall {
			if in, err := resolver.Resolve(ctx, release); err == nil {
				releases[i].HeldBack = env.HeldBack(release, in.Reads.Paths()...)
			}
		}
	}
	return newReport("", releases), nil
}

func (r *Release) addPlan(plan sync.Plan, masker *mask.Masker) {
	switch {
	case plan.Err != nil:
		r.fail(masker.Error(plan.Err))
		return
	case plan.Install:
		r.Action = Added
	case plan.Uninstall:
		r.Action = Removed
		r.warn(Deletion, "the release will be uninstalled")
	}
	for _, change := range plan.Changes {
		r.addChange(change, masker)
	}
	r.warnOfHooks(plan.Hooks)
}

func (r *Release) addChange(change sync.Change, masker *mask.Masker) {
	switch {
	case change.Kept:
		r.Objects = append(r.Objects, Object{ID: change.ID, Action: Kept})
	case change.After == nil:
		r.Objects = append(r.Objects, Object{ID: change.ID, Action: Removed})
	default:
		before, after := withoutServerFields(change.Before), withoutServerFields(change.After)
		if object, differs := compareObject(before, after, masker); differs {
			object.ID = change.ID
			hideReplacedSecrets(object.Fields)
			r.Objects = append(r.Objects, object)
		}
		if before != nil && change.Refusal == "" && isReplaceable(after) {
			r.warnOfImmutable(before, after)
		}
	}
	if refusal := masker.Text(change.Refusal); strings.Contains(refusal, "immutable") {
		r.warn(Immutable, "%s", refusal)
	} else if refusal != "" {
		r.warn(Refused, "%s", refusal)
	}
}

// withoutServerFields drops what the API server writes by itself.
func withoutServerFields(u *unstructured.Unstructured) *unstructured.Unstructured {
	if u == nil {
		return nil
	}
	u = u.DeepCopy()
	delete(u.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	return u
}

func hideReplacedSecrets(fields []Field) {
	for i, field := range fields {
		if field.Action == Changed && mask.Replaces(format(field.Before), format(field.After)) {
			fields[i].Before = mask.Hidden
		}
	}
}
