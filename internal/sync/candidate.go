package sync

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/crds"
	"kedge/internal/failure"
	"kedge/internal/inputs"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/render"
	"kedge/internal/revision"
)

// candidate is a revision that has been rendered and not yet stored.
type candidate struct {
	revision.Revision
	content *revision.Content
	objects []apply.Object
	// shipped are the definitions in crds/.
	shipped []apply.Object
	// catalog also knows the kinds that the candidate defines.
	catalog *cluster.Catalog
}

// capabilities keeps one pointer for each catalog, so that the render workers get it once.
type capabilities struct {
	render.Capabilities
	catalog *cluster.Catalog
}

// render renders inputs for the cluster as it was when the round began, or later.
func (e *Engine) render(ctx context.Context, r *round, resolved *inputs.Inputs, number int, operation revision.Operation, onSlow func()) (*render.Result, *cluster.Catalog, error) {
	catalog, err := e.Cluster.CatalogSince(ctx, r.began)
	if err != nil {
		return nil, nil, &failure.Error{Stage: failure.API, Err: err, Temporary: true}
	}
	known := e.renders.Load()
	if known == nil || known.catalog != catalog {
		known = &capabilities{render.Capabilities{KubeVersion: catalog.KubeVersion, APIVersions: catalog.APIVersions}, catalog}
		e.renders.Store(known)
	}
	var lookedUp atomic.Bool
	result, err := e.Inputs.Render(ctx, resolved, render.Target{
		Revision: number, Upgrade: operation != revision.Install, Capabilities: &known.Capabilities, OnSlow: onSlow,
		Lookup: func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
			lookedUp.Store(true)
			return e.lookup(ctx, catalog, schema.FromAPIVersionAndKind(apiVersion, kind), namespace, name)
		},
	})
	if err != nil && lookedUp.Load() { // it depends on the cluster, which may change
		var problems []error
		for _, each := range failure.All(err) {
			problems = append(problems, new(*each).Retry())
		}
		err = errors.Join(problems...)
	}
	if err != nil {
		return nil, nil, err
	}
	defined := crds.Defined(result.Objects)
	if resolved.Release.Settings.CRDs {
		defined = append(defined, crds.Defined(result.CRDs)...)
	}
	return result, catalog.With(defined), nil
}

// lookup answers the template function as Helm does: with an object, a list, or an empty map.
func (e *Engine) lookup(ctx context.Context, catalog *cluster.Catalog, kind schema.GroupVersionKind, namespace, name string) (map[string]any, error) {
	resource, served := catalog.Resource(kind)
	if !served {
		return map[string]any{}, catalog.Unknowable(kind.GroupKind())
	}
	if name == "" {
		items := []any{}
		err := e.Cluster.List(ctx, cluster.Query{Resource: resource, Namespace: namespace}, func(item *unstructured.Unstructured) {
			items = append(items, item.Object)
		})
		return map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind + "List", "items": items}, err
	}
	if resource.Namespaced && namespace == "" {
		return map[string]any{}, nil
	}
	object, err := e.Cluster.Read(ctx, resource, namespace, name)
	if object == nil || err != nil {
		return map[string]any{}, err
	}
	return object.Object, nil
}

// propose renders the next revision. It writes nothing.
func (u *unit) propose(ctx context.Context, s *situation, resolved *inputs.Inputs) (*candidate, error) {
	c := &candidate{Revision: u.next(s, s.operation())}
	c.Commit, c.InputDigest = u.order.round.commit, resolved.Digest
	c.ChartName, c.ChartVersion, c.ChartDigest = resolved.Chart.Name, resolved.Chart.Version, resolved.Chart.Digest
	result, catalog, err := u.render(ctx, resolved, c.Revision)
	if err != nil {
		return nil, err
	}
	if result, err = u.reuseGenerated(ctx, c.Revision, resolved, result, catalog); err != nil {
		return nil, err
	}
	c.catalog, c.content = catalog, &revision.Content{
		Manifest: result.Manifest, Values: resolved.Values, Defaults: result.Defaults, Hooks: result.Hooks, Notes: result.Notes,
		Metadata: result.Metadata, SecretPaths: resolved.SecretPaths, SecretTexts: resolved.SecretTexts,
	}
	if c.objects, err = apply.Place(result.Objects, catalog, u.owner); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(c.objects, func(object apply.Object) bool { return object.ID.Name == "" }); at >= 0 {
		return nil, failure.New(failure.Template, "%s: a %s has generateName and no name, which only a hook may", c.objects[at].Source, c.objects[at].ID.Kind)
	}
	if resolved.Release.Settings.CRDs {
		c.shipped, err = apply.Place(result.CRDs, catalog, ownership.Owner{Release: u.key})
	}
	return c, errors.Join(err, apply.Unserved(c.objects, catalog))
}

// next returns a pending revision with the number after the highest that the release has had.
func (u *unit) next(s *situation, operation revision.Operation) revision.Revision {
	return revision.Revision{
		Key: u.key, Number: s.history.Latest().Number + 1, Status: revision.Status("pending-" + operation), Created: time.Now(),
		Format: revision.Format, Environment: u.engine.Environment, Folder: u.folder(),
		Settings: s.settings, Operation: operation,
	}
}

// leftovers lists what earlier revisions may have put into the cluster, other than the wanted objects.
func (u *unit) leftovers(ctx context.Context, wanted []apply.Object) ([]manifest.ID, error) {
	ids := apply.IDs(u.guard.Objects())
	first := u.history.LastApplied().Number + 1
	if first == 1 {
		first = u.history.LastGood().Number
	}
	for _, r := range u.history {
		if r.Number < first || r.Status == revision.Uninstalled {
			continue
		}
		content, err := u.content(ctx, r)
		if err != nil {
			return nil, err
		}
		objects, err := u.place(ctx, content.Manifest)
		if err != nil {
			return nil, err
		}
		ids = slices.Concat(ids, content.Leftovers, apply.IDs(objects))
	}
	seen := map[manifest.ID]bool{}
	for _, object := range wanted {
		seen[object.ID] = true
	}
	return slices.DeleteFunc(ids, func(id manifest.ID) bool {
		// An object was given a namespace if its kind wasn't served, though the kind may have none.
		repeated := seen[id] || seen[manifest.ID{Group: id.Group, Kind: id.Kind, Name: id.Name}]
		seen[id] = true
		return repeated
	}), nil
}
