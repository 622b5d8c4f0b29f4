package sync

import (
	"context"
	"errors"
	"slices"
	gosync "sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/drift"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// plan is the objects of one revision, and the terms on which they are written.
type plan struct {
	unit     *unit
	settings revision.Settings
	objects  []apply.Object
	scaled   map[manifest.ID]bool
	// replaced holds the release's earlier objects, whose autoscalers count only as rendered now.
	replaced []manifest.ID
	// defined is when the revision's CRDs were applied.
	defined time.Time
	// tried says that the objects may have been applied before, for this revision.
	tried bool
}

func (u *unit) plan(settings revision.Settings, objects []apply.Object, leftovers []manifest.ID) *plan {
	return &plan{unit: u, settings: settings, objects: objects, scaled: drift.ScaleTargets(objects), replaced: slices.Concat(leftovers, apply.IDs(objects))}
}

func (p *plan) terms(id manifest.ID) ownership.Terms {
	outside := func(autoscaler manifest.ID) bool { return !slices.Contains(p.replaced, autoscaler) }
	return ownership.Terms{
		Ignore: ownership.Ignored(p.settings.Drift.Ignore, id), Adopt: p.settings.Adopt,
		Autoscaled: p.scaled[id] || slices.ContainsFunc(p.unit.engine.site.Watches.AutoscalersOf(id), outside),
	}
}

// inPlace reports an object that needs no write. One whose autoscaler is about to go gets its replicas back.
func (p *plan) inPlace(object apply.Object) bool {
	return p.unit.guard.InPlace(object) && (len(p.unit.engine.site.Watches.AutoscalersOf(object.ID)) == 0 || p.terms(object.ID).Autoscaled)
}

// forEach runs do on the objects in parallel, and returns all errors in the objects' order.
func forEach(objects []apply.Object, do func(apply.Object) error) error {
	if len(objects) == 1 {
		return do(objects[0])
	}
	problems := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(apply.Parallelism)
	for i, object := range objects {
		group.Go(func() error { problems[i] = do(object); return nil })
	}
	_ = group.Wait()
	return errors.Join(problems...)
}

// vet finds, before the first write, the objects that are another's and the
// changes that would be refused. It reads only where the watches leave a doubt.
func (p *plan) vet(ctx context.Context) (adopts bool, err error) {
	e := p.unit.engine
	catalog, err := e.Cluster.Catalog(ctx)
	if err != nil {
		return false, err
	}
	var mutex gosync.Mutex
	err = forEach(p.objects, func(object apply.Object) error {
		if _, served := catalog.Resource(object.GroupVersionKind()); !served {
			return nil // the release defines the kind, so nothing of it exists yet
		}
		if err := e.site.Watches.Ensure(ctx, object.Resource, object.ID.Namespace); err != nil {
			return apply.Explain(object.ID, err, nil)
		}
		if !p.doubtful(ctx, object) {
			return nil
		}
		return apply.UntilCurrent(func() error {
			live, err := e.Cluster.Read(ctx, object.Resource, object.ID.Namespace, object.ID.Name)
			if live == nil || err != nil {
				return apply.Explain(object.ID, err, nil)
			}
			mutex.Lock()
			adopts = adopts || ownership.OwnerOf(live).ID == ""
			mutex.Unlock()
			return p.vetLive(ctx, object, live)
		})
	})
	return adopts, err
}

func (p *plan) doubtful(ctx context.Context, object apply.Object) bool {
	u := p.unit
	state := u.engine.site.Watches.State(object.Resource, object.ID)
	guarded, isGuarded := u.guard.Object(object.ID)
	switch {
	case p.inPlace(object):
		return false
	case !state.Exists():
		return isGuarded || u.order.round.census.MayExist(ctx, object.Resource, object.ID.Namespace, object.ID.Name)
	case state.Release != u.key || state.Appliers || !isGuarded:
		return true
	default:
		return len(manifest.ImmutableChanges(guarded.Unstructured(), object.Unstructured())) > 0
	}
}

func (p *plan) vetLive(ctx context.Context, object apply.Object, live *unstructured.Unstructured) error {
	judgement, err := p.judge(ctx, object, live)
	if err != nil || len(manifest.ImmutableChanges(live, judgement.Wanted(p.writeOptions()))) == 0 {
		return err
	}
	_, err = apply.Predict(ctx, p.unit.engine.Cluster, object, judgement, p.writeOptions())
	if refusal := apply.Explain(object.ID, err, judgement); isImmutable(refusal) && !replaceable(object) {
		return refusal
	}
	return nil
}

// judge applies the single-writer rule to a live object, and refuses one that is not the release's to write.
func (p *plan) judge(ctx context.Context, object apply.Object, live *unstructured.Unstructured) (*ownership.Judgement, error) {
	if err := p.unit.claim(ctx, live, p.settings.Adopt, false); err != nil {
		return nil, err
	}
	judgement := ownership.Judge(object.Unstructured(), live, p.terms(object.ID))
	if len(judgement.Conflicts()) == 0 {
		return judgement, nil
	}
	if err := apply.Confirm(ctx, p.unit.engine.Cluster, object, judgement); err != nil {
		return nil, err
	}
	return judgement, apply.Conflict(object.ID, judgement)
}

func isImmutable(err error) bool {
	_, is := errors.AsType[*apply.Immutable](err)
	return is
}

func replaceable(object apply.Object) bool {
	return !ownership.Indelible(object.ID) && object.Unstructured().GetAnnotations()[apply.ReplaceAnnotation] == "true"
}

// unchanged adds to each refusal that it came in time.
func unchanged(err error) error {
	var problems []error
	for _, each := range failure.All(err) {
		told := *each
		if each.Stage == failure.Ownership || isImmutable(each) {
			told.Err = failure.New(each.Stage, "%w; nothing was changed", each.Err).Err
		}
		problems = append(problems, &told)
	}
	return errors.Join(problems...)
}
