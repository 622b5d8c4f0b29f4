package promote

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
	"kedge/internal/gitwrite"
)

// Failure is an upgrade that failed under onFailure: revert.
type Failure struct {
	Root      string
	Target    environment.Target
	Bad, Good string // commits
	// Stage says where it failed. The cause stays out of Git, which more people read than the cluster.
	Stage string
}

// Revert commits the rollback of a failed release, or proposes it where the push is
// refused. What it has done shows in Git and on the forge, so any number of agents
// may call it any number of times. Without a change, the plan's Summary says why.
func (p *Planner) Revert(ctx context.Context, writer *gitwrite.Writer, failed Failure) (*Plan, *gitwrite.Result, error) {
	var plan *Plan
	planAt := func(ctx context.Context, head *gitsource.Snapshot) (_ *gitwrite.Change, err error) {
		if plan, err = p.planRevert(ctx, environment.Repository{Snapshot: head, Root: failed.Root}, failed); err != nil {
			return nil, err
		}
		return plan.Change, nil
	}
	if writer.Source.Folder() != "" { // the folder's own branch is what the agent deploys
		result, err := writer.Write(ctx, gitwrite.Commit, planAt)
		return plan, result, err
	}
	result, err := writer.Write(ctx, gitwrite.Push, planAt)
	if refusal := err; errors.Is(err, gitwrite.ErrRefused) {
		if result, err = writer.Write(ctx, gitwrite.Propose, planAt); err != nil {
			err = fmt.Errorf("%v; a pull request failed too: %w", refusal, err) //nolint:errorlint // the last failure decides on a retry
		}
	}
	return plan, result, err
}

func (p *Planner) planRevert(ctx context.Context, repo environment.Repository, failed Failure) (*Plan, error) {
	for _, commit := range []string{failed.Bad, failed.Good} {
		if known, err := repo.Snapshot.Contains(commit); err != nil || commit == "" || !known {
			return &Plan{Summary: "the failed or the last good revision has no commit in the branch's history"}, err
		}
	}
	now, err := p.stateOf(ctx, repo, failed.Target, Scope{})
	if err != nil {
		return nil, err
	}
	bad, err := p.stateAt(ctx, now, failed.Bad, Scope{})
	if err != nil {
		return nil, err
	}
	if newer, err := changedSince(now, bad); err != nil || newer {
		return &Plan{Summary: "the release has a newer change"}, err
	}
	last, err := p.lastStep(ctx, bad, Scope{})
	switch {
	case err != nil:
		return nil, err
	case last == nil:
		return &Plan{Summary: "the release has no earlier chart and values"}, nil
	}
	// The good revision is at or after the last change, so what failed is a secret or a setting.
	if deployed, err := containsAt(repo, failed.Good, last.commit.Hash); err != nil || deployed {
		return &Plan{Summary: "only settings or sops files changed, which a revert leaves alone"}, err
	}
	if env := failed.Target.Environment; slices.Concat(undone(last.made, env), undone(last.commit, env)).Cover(failed.Target.Release) {
		return &Plan{Summary: "the failed commit is itself a revert"}, nil
	}
	// The good state was deployed, which says more than rendering it offline could.
	request := &Rollback{Target: failed.Target, To: failed.Good, Force: true}
	plan, err := p.Rollback(ctx, repo, request)
	if err != nil || plan.Change == nil {
		return plan, err
	}
	restored, err := p.stateOf(ctx, changes(plan.Change.Files).over(repo), failed.Target, Scope{})
	if err != nil {
		return nil, err
	}
	if releases, err := restored.related(request.loader); err != nil || restored.err != nil || releases.err() != nil {
		return &Plan{Summary: "the last good chart and values don't fit the release's present settings and sops files"}, err
	}
	plan.Change.Body = append([]string{fmt.Sprintf("Commit %s failed at the stage %q, and onFailure is revert.", short(last.commit.Hash), failed.Stage), ""}, plan.Change.Body...)
	plan.Change.Topic, plan.Change.Once = topic(repo, "revert", failed.Target.Environment, failed.Target.Release, short(last.commit.Hash)), true
	return plan, nil
}

// changedSince reports whether any commit after bad's has touched the release, even if another has undone that since.
func changedSince(now, bad *state) (bool, error) {
	if !now.exists() || !now.equals(bad) {
		return true, nil
	}
	// What environment.yaml changes for the release is in the digest.
	paths := slices.DeleteFunc(now.watched(), func(name string) bool {
		return strings.HasPrefix(name, path.Join(now.repo.Dir(now.target.Environment), "environment."))
	})
	for commit, err := range now.repo.Snapshot.Log(paths...) {
		if err != nil {
			return false, err
		}
		old, err := bad.repo.Snapshot.Contains(commit.Hash)
		return !old, err
	}
	return false, nil
}

func containsAt(repo environment.Repository, head, commit string) (bool, error) {
	snapshot, err := repo.Snapshot.At(head)
	if err != nil {
		return false, err
	}
	return snapshot.Contains(commit)
}
