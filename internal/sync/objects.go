package sync

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/environment"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// applyAll applies the definitions, then the rest a kind at a time in Helm's order.
func (p *plan) applyAll(ctx context.Context) error {
	isDefinition := func(object apply.Object) bool { return object.ID.GroupKind() == cluster.Definitions.GroupKind() }
	definitions := slices.DeleteFunc(slices.Clone(p.objects), func(object apply.Object) bool { return !isDefinition(object) })
	others := slices.DeleteFunc(slices.Clone(p.objects), isDefinition)
	put := func(object apply.Object) error { return p.put(ctx, object) }
	if len(definitions) > 0 {
		if err := forEach(definitions, put); err != nil {
			return err
		}
		if err := p.unit.awaitKinds(ctx, definitions, others); err != nil {
			return err
		}
		p.defined = cmp.Or(p.defined, time.Now())
	}
	for len(others) > 0 {
		end := slices.IndexFunc(others, func(object apply.Object) bool { return object.ID.GroupKind() != others[0].ID.GroupKind() })
		if end < 0 {
			end = len(others)
		}
		if err := forEach(others[:end], put); err != nil {
			return err
		}
		others = others[end:]
	}
	return nil
}

// put makes one object as it is rendered, unless it is known to be so already.
func (p *plan) put(ctx context.Context, object apply.Object) error {
	u := p.unit
	if !object.Served() {
		return u.unserved(ctx, object)
	}
	if err := u.engine.site.Watches.Ensure(ctx, object.Resource, object.ID.Namespace); err != nil {
		return apply.Explain(object.ID, err, nil)
	}
	if p.inPlace(object) || p.tried && u.holds(object) && u.guard.RanToEnd(object.ID) {
		return nil
	}
	undo := u.guard.Expect(object)
	live, err := p.putUnseen(ctx, object)
	if live == nil && (err == nil || apierrors.IsConflict(err) || apierrors.IsInvalid(err)) {
		undo()
		undo = func() {}
		if live, err = p.putCarefully(ctx, object); err == nil {
			u.guard.Expect(object)
		}
	}
	if err != nil {
		// A write that got no answer may have happened, and must then not be taken for drift.
		if undo(); cluster.IsTransient(err) {
			u.guard.Drop(object.ID)
		}
		return apply.Explain(object.ID, err, nil)
	}
	u.guard.Applied(object, live)
	return nil
}

// unserved is the failure of a stored object whose kind has gone. The next try looks anew.
func (u *unit) unserved(ctx context.Context, object apply.Object) error {
	catalog, err := u.engine.Cluster.CatalogSince(ctx, time.Now())
	if err != nil {
		return err
	}
	return &setback{error: apply.Unserved([]apply.Object{object}, catalog), retry: revision.RetryLater}
}

// putUnseen is the usual case, a single request. It returns nothing if the live object needs a look.
func (p *plan) putUnseen(ctx context.Context, object apply.Object) (*unstructured.Unstructured, error) {
	e := p.unit.engine
	switch state := e.site.Watches.State(object.Resource, object.ID); {
	case !state.Exists():
		return apply.Create(ctx, e.Cluster, object)
	case state.Release != p.unit.key || state.People || ownership.Cedes(object.Unstructured(), p.terms(object.ID)):
		return nil, nil
	default:
		return apply.Update(ctx, e.Cluster, object, state.UID)
	}
}

// putCarefully reads the live object and writes it as the single-writer rule allows.
func (p *plan) putCarefully(ctx context.Context, object apply.Object) (written *unstructured.Unstructured, err error) {
	client := p.unit.engine.Cluster
	var judgement *ownership.Judgement
	err = apply.UntilCurrent(func() error {
		live, err := client.Read(ctx, object.Resource, object.ID.Namespace, object.ID.Name)
		if judgement = nil; err != nil {
			return err
		}
		if live == nil {
			written, err = apply.Create(ctx, client, object)
			return err
		}
		if judgement, err = p.judge(ctx, object, live); err != nil {
			return err
		}
		written, err = apply.Force(ctx, client, object, judgement, p.writeOptions())
		return err
	})
	if err = apply.Explain(object.ID, err, judgement); isImmutable(err) && replaceable(object) && judgement != nil {
		return p.replace(ctx, object)
	}
	if err == nil && judgement != nil && p.settings.Drift.Mode != environment.DriftOff {
		p.tellOverwritten(ctx, object.ID, judgement)
	}
	return written, err
}

func (p *plan) writeOptions() ownership.WriteOptions {
	return ownership.WriteOptions{KeepAdded: p.settings.Drift.Mode != environment.DriftRevert}
}

// tellOverwritten reports the drift that a sync undid before a repair could.
func (p *plan) tellOverwritten(ctx context.Context, id manifest.ID, judgement *ownership.Judgement) {
	for _, difference := range p.unit.guard.Departures(judgement.Live) {
		undone := slices.ContainsFunc(judgement.Differences, func(d ownership.Difference) bool {
			return d.Field == difference.Field && d.Outcome == ownership.Revert && (d.Desired != nil || !p.writeOptions().KeepAdded)
		})
		if writer, _ := difference.Writer(); writer != "" && undone && p.unit.maskHistory(ctx) == nil {
			finding := drift.Describe(p.unit.engine.Inputs.Masker, id, difference)
			finding.Action, finding.Detail = drift.Reverted, "by a new revision"
			p.unit.announce(finding)
		}
	}
}
