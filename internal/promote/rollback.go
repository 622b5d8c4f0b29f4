package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/failure"
)

// maxSkipped bounds the broken states that a rollback passes on its way back.
const maxSkipped = 20

// Rollback says what to roll back. It is for one use, however often that is planned.
type Rollback struct {
	Target environment.Target
	// To is a commit. If it is empty, the state before the last change is restored.
	To    string
	Scope Scope
	// Force commits without checking that the result renders.
	Force bool

	planned *state // what the first plan started from
	loader  *environment.Loader
}

// Rollback plans a commit that restores one release and touches nothing else.
func (p *Planner) Rollback(ctx context.Context, repo environment.Repository, request *Rollback) (*Plan, error) {
	p.Inputs.Renderer.Warm()
	now, err := p.existing(ctx, repo, request.Target, request.Scope)
	if err != nil {
		return nil, err
	}
	// Two people who roll back at once mean one step, not two.
	if request.planned = cmp.Or(request.planned, now); !request.planned.equals(now) {
		return nil, failure.New(failure.Source, "someone else has just changed %s; nothing was pushed", request.Target).
			WithHint("pull and look at that change, then roll back again if need be")
	}
	plan := &Plan{}
	request.loader = cmp.Or(request.loader, environment.NewLoader())
	var r *restoration
	if request.To == "" {
		r, err = p.previous(ctx, now, request, plan)
	} else {
		r, err = p.chosen(ctx, now, request)
	}
	if err != nil {
		return nil, err
	}
	r.explain(plan)
	if r.result.equals(now) {
		plan.Summary = fmt.Sprintf("nothing to roll back: %s already has the chart and values of %s", request.Target, short(r.then.commit()))
		return plan, nil
	}
	if err := r.files.checkPaths(repo.Snapshot); err != nil {
		return nil, err
	}
	if !request.Force {
		p.warnOfLastingEffects(ctx, r, plan)
	}
	env, err := load(request.loader, repo, request.Target.Environment)
	if err != nil {
		return nil, err
	}
	plan.warnOfReaders(env, r.files)
	plan.Releases = []Moved{{Release: request.Target.Release, Moves: r.moves}}
	plan.Change = rollbackCommit(now, r.then.commit(), r.moves, r.files)
	return plan, nil
}

func (p *Planner) chosen(ctx context.Context, now *state, request *Rollback) (*restoration, error) {
	then, err := p.stateAt(ctx, now, request.To, request.Scope)
	if err != nil {
		return nil, err
	}
	if earlier, err := now.repo.Snapshot.Contains(then.commit()); err != nil || !earlier {
		return nil, cmp.Or[error](err, failure.New(failure.Source, "commit %s is not in this branch's history", short(then.commit())))
	}
	if !then.exists() {
		return nil, errors.Join(failure.New(failure.Config, "commit %s has no release %s", short(then.commit()), request.Target), then.err)
	}
	r, err := p.restore(ctx, now, then, request.Scope)
	if err != nil || request.Force {
		return r, err
	}
	return r, r.unfit(p.renderState(ctx, request.loader, r.result))
}

// previous walks back to the last state that differs and was fit to deploy.
func (p *Planner) previous(ctx context.Context, now *state, request *Rollback, plan *Plan) (*restoration, error) {
	var firstUnfit error
	for from := now; len(plan.Warnings) < maxSkipped; {
		last, err := p.lastStep(ctx, from, request.Scope)
		if err != nil {
			return nil, err
		}
		if last == nil {
			break
		}
		// After a rollback, the state before it is the bad one: go on from the commit that it restored.
		restored, err := p.restoredBy(ctx, last, from, request.Scope)
		if err != nil {
			return nil, err
		}
		if restored != nil && (!restored.exists() || restored.equals(from)) {
			from = restored
			continue
		}
		if restored == nil && strings.Contains(last.made.Message, gitRevert) {
			plan.warn("commit %s is a git revert, so this brings back what it took out; --to goes further back instead", short(last.made.Hash))
		}
		from = cmp.Or(restored, last.before) // a rollback that left secrets or settings out is completed first
		r, err := p.restore(ctx, now, from, request.Scope)
		if err != nil {
			return nil, err
		}
		if r.result.equals(now) {
			if shared := r.beyondReach(); len(shared) > 0 && restored == nil && !from.equals(now) {
				return nil, failure.New(failure.Config, "%s last changed with %s in commit %s; that is shared by %s's releases, and no pin covers it",
					now.target, list(shared), short(last.commit.Hash), now.target.Environment).
					WithHint("undo it for all of them with git revert, or go further back with --to")
			}
			continue
		}
		if request.Force && from.err == nil {
			return r, nil
		}
		unfit := p.renderState(ctx, request.loader, r.result)
		if unfit == nil || failure.IsTemporary(unfit) || p.renderState(ctx, request.loader, from) == nil {
			return r, r.unfit(unfit)
		}
		firstUnfit = cmp.Or(firstUnfit, r.unfit(unfit))
		plan.warn("passing over commit %s, at which %s doesn't render", short(from.commit()), now.target)
	}
	return nil, cmp.Or[error](firstUnfit, failure.New(failure.Config, "%s has no earlier chart and values to roll back to", now.target).
		WithHint("a change to settings or sops files alone is rolled back with --settings or --secrets; a shallow clone needs git fetch --unshallow"))
}

// unfit adds the ways out to the errors of a restored release that doesn't render.
func (r *restoration) unfit(err error) error {
	if err == nil {
		return nil
	}
	refusal := failure.New(failure.Config, "%s was not rolled back to %s", r.now.target, short(r.then.commit())).
		WithHint("--settings and --secrets restore those too, --to picks another commit, and --force skips the check")
	refusal.Temporary = failure.IsTemporary(err)
	return errors.Join(err, refusal)
}

// explain says what the restoration leaves as it is, and what it does by pin.
func (r *restoration) explain(plan *Plan) {
	target := r.now.target
	if r.pinned {
		plan.warn("%s is now pinned to %s, which undoes the change to the shared %s for this release alone; kedge promote moves the pin and kedge unpin removes it",
			target, short(r.result.release().Pin), list(r.shared()))
	}
	for _, name := range r.kept {
		plan.warn("%s has changed since and stays as it is; --secrets restores it too", path.Base(name))
	}
	if shared := r.beyondReach(); len(shared) > 0 && !r.result.equals(r.then) {
		plan.warn("%s has changed since and stays, for other releases of %s read it too", list(shared), target.Environment)
	}
}
