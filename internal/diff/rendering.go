package diff

import (
	"bytes"
	"context"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/inputs"
	"kedge/internal/manifest"
)

// rendering is one side of a comparison. The zero value is a release that isn't there.
type rendering struct {
	objects []rendered
	hooks   []*releasev1.Hook
	crds    string // parsed only if the sides differ
}

type rendered struct {
	manifest.Object
	hook bool
}

// identity tells objects apart, whether or not a chart writes out the release's namespace.
type identity struct {
	manifest.ID
	hook bool
	nth  int // hooks may share a name, or have only a generateName
}

func (r *rendering) identities(namespace string) []identity {
	identities, seen := make([]identity, len(r.objects)), map[identity]int{}
	for i, object := range r.objects {
		id := identity{ID: placed(object.ID, namespace), hook: object.hook}
		identities[i] = identity{id.ID, id.hook, seen[id]}
		seen[id]++
	}
	return identities
}

func (r *rendering) index(namespace string) map[identity]rendered {
	index := make(map[identity]rendered, len(r.objects))
	for i, id := range r.identities(namespace) {
		index[id] = r.objects[i]
	}
	return index
}

func placed(id manifest.ID, namespace string) manifest.ID {
	if id.Namespace == "" {
		id.Namespace = namespace
	}
	return id
}

func (r *rendering) add(stream string, hook bool) error {
	objects, err := manifest.Parse(stream)
	for _, object := range objects {
		r.objects = append(r.objects, rendered{object, hook})
	}
	return err
}

func (r *rendering) equal(other *rendering) bool {
	return slices.EqualFunc(r.objects, other.objects, func(a, b rendered) bool { return bytes.Equal(a.JSON, b.JSON) })
}

// render gives what a sync would apply, so neither tests nor what the settings turn off.
func (c *comparer) render(ctx context.Context, in *inputs.Inputs, upgrade bool) (*rendering, error) {
	if in == nil {
		return &rendering{}, nil
	}
	target := c.Offline
	target.RawCRDs = true
	if upgrade {
		target.Upgrade, target.Revision = true, 2
	}
	result, err := c.resolver.Render(ctx, in, target)
	if err != nil {
		return nil, err
	}
	r := &rendering{}
	for _, object := range result.Objects {
		r.objects = append(r.objects, rendered{Object: object})
	}
	if in.Release.Settings.CRDs {
		r.crds = result.RawCRDs
	}
	for _, hook := range result.Hooks {
		if !in.Release.Settings.Hooks || slices.Equal(hook.Events, []releasev1.HookEvent{releasev1.HookTest}) {
			continue
		}
		r.hooks = append(r.hooks, hook)
		if err := r.add(hook.Manifest, true); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// renderBoth renders the sides as an upgrade, or as an install where that is what
// happens or where a chart refuses to upgrade without looking up its passwords.
// Only a failure of the head is an error; one of the base is returned as baseErr.
func (c *comparer) renderBoth(ctx context.Context, base, head *inputs.Inputs) (before, after *rendering, baseErr, err error) {
	upgrade := base != nil && head != nil
	for {
		before, baseErr = c.render(ctx, base, upgrade)
		after, err = c.render(ctx, head, upgrade)
		if !upgrade || baseErr == nil && err == nil {
			break
		}
		upgrade = false
	}
	if baseErr != nil || err != nil {
		return &rendering{}, after, baseErr, err
	}
	if base != nil && head != nil && !before.equal(after) {
		before, after, err = c.withoutNoise(ctx, base, head, before, after, upgrade)
	}
	return before, after, nil, err
}

// withoutNoise renders again to learn what is random. If nothing is in the base,
// whatever is random in the head is new, and so a real change.
func (c *comparer) withoutNoise(ctx context.Context, base, head *inputs.Inputs, before, after *rendering, upgrade bool) (_, _ *rendering, err error) {
	beforeAgain, err := c.render(ctx, base, upgrade)
	if err != nil || before.equal(beforeAgain) {
		return before, after, err
	}
	afterAgain, err := c.render(ctx, head, upgrade)
	if err != nil {
		return nil, nil, err
	}
	namespace := head.Release.Namespace
	after = after.steady(afterAgain, before.steady(beforeAgain, &rendering{}, namespace), namespace)
	return before.steady(beforeAgain, after, namespace), after, nil
}

// steady pairs the objects of two renderings by position, since names may be random too.
func (r *rendering) steady(again, other *rendering, namespace string) *rendering {
	if len(r.objects) != len(again.objects) {
		return r
	}
	merged, others := &rendering{objects: slices.Clone(r.objects), hooks: r.hooks, crds: r.crds}, other.index(namespace)
	for i, id := range r.identities(namespace) {
		first, second := r.objects[i], again.objects[i]
		if bytes.Equal(first.JSON, second.JSON) {
			continue
		}
		var counterpart map[string]any
		if object, found := others[id]; found {
			counterpart = object.Unstructured().Object
		}
		fields := steadyMap(first.Unstructured().Object, second.Unstructured().Object, counterpart)
		// What was decoded from JSON encodes again.
		merged.objects[i].Object, _ = manifest.FromUnstructured(&unstructured.Unstructured{Object: fields}, first.Source)
	}
	return merged
}
