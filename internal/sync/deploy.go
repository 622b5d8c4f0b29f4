package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kedge/internal/apply"
	"kedge/internal/crds"
	"kedge/internal/failure"
	"kedge/internal/inputs"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// deploy renders the order's inputs and rolls them out, unless they are refused.
func (u *unit) deploy(ctx context.Context, s *situation, resolved *inputs.Inputs) error {
	if resolved == nil { // the unit has waited since it read them
		if resolved = u.resolve(ctx); resolved == nil {
			return nil
		}
	}
	if len(s.history) == 0 && s.settings.Adopt {
		if found, err := u.bringHistoryHome(ctx); found || err != nil {
			return u.refuseUnless(ctx, err)
		}
	}
	next := s.own
	next.Commit = u.order.round.commit
	u.progress(next, Syncing, "rendering")
	c, p, err := u.prepare(ctx, s, resolved)
	if errors.Is(err, errInterrupted) {
		return err
	} else if err != nil {
		return u.refuseUnless(ctx, unchanged(err))
	}
	created := slices.DeleteFunc(slices.Clone(c.objects), func(object apply.Object) bool {
		_, guarded := u.guard.Object(object.ID)
		return guarded
	})
	if id, rival, free := u.engine.reserve(u.key, created); !free {
		return u.refuseUnless(ctx, failure.New(failure.Ownership, "%s is also rendered by release %s; nothing was changed", id, rival).
			WithHint("an object can be in one release only: rename it, or remove it from the other").Retry())
	}
	defer u.engine.unreserve(u.key, created)
	if len(c.shipped) > 0 {
		if err := u.installShipped(ctx, c); err != nil {
			return u.refuseUnless(ctx, err)
		}
		p.defined = time.Now()
	}
	return u.begin(ctx, s, &rollout{Revision: c.Revision, content: c.content, plan: p})
}

// refuseUnless makes a refusal of an error, unless the engine is stopping.
func (u *unit) refuseUnless(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		u.refuse(err)
	}
	return ctx.Err()
}

// prepare makes every check that can be made before the first write.
func (u *unit) prepare(ctx context.Context, s *situation, resolved *inputs.Inputs) (*candidate, *plan, error) {
	c, p, err := u.draft(ctx, s, resolved)
	if err != nil {
		return nil, nil, err
	}
	adopts, err := p.vet(ctx)
	if err == nil && adopts && s.settings.Adopt && len(s.history) == 0 {
		err = u.freeOfFlux(ctx)
	}
	if err == nil {
		err = u.vetHooks(ctx, c, s.settings)
	}
	if err == nil && len(c.shipped) > 0 { // they are written before the revision, so its size must be known now
		_, err = revision.Encode(c.Revision, c.content)
	}
	return c, p, err
}

// draft renders the next revision and plans its rollout, for a sync or a preview of one.
func (u *unit) draft(ctx context.Context, s *situation, resolved *inputs.Inputs) (*candidate, *plan, error) {
	if err := u.mayAdopt(ctx, s); err != nil {
		return nil, nil, err
	}
	c, err := u.propose(ctx, s, resolved)
	if err != nil {
		return nil, nil, err
	}
	if c.content.Leftovers, err = u.leftovers(ctx, c.objects); err != nil {
		return nil, nil, apply.Explain(c.SecretID(), err, nil)
	}
	for _, id := range c.content.Leftovers {
		// The chart may have left it out only because its kind seemed to be gone.
		if err := c.catalog.Unknowable(id.GroupKind()); err != nil {
			return nil, nil, err
		}
	}
	return c, u.plan(s.settings, c.objects, c.content.Leftovers), nil
}

// begin stores a new revision, and only then acts on it.
func (u *unit) begin(ctx context.Context, s *situation, r *rollout) error {
	earlier, err := u.follow(ctx, s, r)
	if err != nil {
		return err
	}
	if stored, err := r.store(ctx); !stored {
		return err
	}
	u.noteVanished(s)
	u.force, u.retrying, u.kept, u.renderDelay, u.actionDelay = false, false, nil, backoff{}, backoff{}
	u.undoneByHand()
	if err := u.closeEarlier(ctx, earlier); err != nil {
		return err
	}
	if err := u.rollOut(ctx, r); err != nil {
		return err
	}
	return u.closeEarlier(ctx, earlier)
}

// follow carries over what a revision takes from the one before, and returns that one's content by its number.
func (u *unit) follow(ctx context.Context, s *situation, r *rollout) (map[int]*revision.Content, error) {
	r.content.FirstDeployed, r.content.Reached = r.Created, nil
	previous := s.history.Latest()
	if previous.Number == 0 {
		return nil, nil
	}
	before, err := u.content(ctx, previous)
	if err != nil {
		return nil, err
	}
	r.content.FirstDeployed = before.FirstDeployed
	return map[int]*revision.Content{previous.Number: before}, nil
}

// store creates the revision's Secret. A rendered revision that doesn't fit into one is refused, with no error.
func (r *rollout) store(ctx context.Context) (stored bool, err error) {
	u := r.unit
	r.content.Description = fmt.Sprintf("%s under way", title(r.Operation))
	u.maskStored(r.Revision, r.content)
	payload, err := revision.Encode(r.Revision, r.content)
	if err != nil && r.Restores == 0 {
		return false, u.refuseUnless(ctx, err)
	} else if err != nil {
		return false, err
	}
	r.Revision, err = u.savePayload(ctx, r.Revision, payload)
	return err == nil, err
}

// resume carries on with the latest revision, from what is stored alone.
func (u *unit) resume(ctx context.Context, s *situation) error {
	content, objects, err := u.reopen(ctx, s.own)
	if err != nil {
		return err
	}
	u.retrying = s.own.Status == revision.Failed
	settings := s.settings
	settings.Hooks = s.own.Settings.Hooks // the count of finished hooks depends on it
	return u.rollOut(ctx, &rollout{Revision: s.own, content: content, plan: u.plan(settings, objects, content.Leftovers), resumed: true})
}

// reopen readies a stored revision for a rollout, in which it may define kinds.
func (u *unit) reopen(ctx context.Context, r revision.Revision) (*revision.Content, []apply.Object, error) {
	content, err := u.content(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	catalog, err := u.engine.Cluster.CatalogSince(ctx, time.Now().Add(-time.Second))
	if err != nil {
		return nil, nil, err
	}
	rendered, err := manifest.Parse(content.Manifest)
	if err != nil {
		return nil, nil, err
	}
	objects, err := apply.Place(rendered, catalog.With(crds.Defined(rendered)), u.owner)
	return content, objects, err
}
