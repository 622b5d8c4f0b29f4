// Package promote works out the commits that move releases between environments
// and back in time: promotion, rollback, pins and the agent's automatic revert.
// It reads snapshots and returns changes; package gitwrite commits them.
package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/gitwrite"
	"kedge/internal/inputs"
	"kedge/internal/render"
)

// Planner plans changes. Its resolver must have no keys: nothing here needs a secret.
type Planner struct {
	Inputs *inputs.Resolver
	// Offline is what charts see of a cluster when they are rendered as a check.
	Offline render.Target
}

// Plan is a change and what it means.
type Plan struct {
	// Change is nil if there is nothing to do, and Summary then says why.
	Change   *gitwrite.Change
	Summary  string
	Releases []Moved
	Warnings []string
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Promotion says what to promote.
type Promotion struct {
	From, To string
	// Releases are folders. None means all that both environments have.
	Releases []string
	// Force promotes inputs that were rolled back in To.
	Force bool
	// Source, if set, is a cluster in which From's releases must be deployed and well.
	Source *Cluster
}

// promotion is the planning of one Promotion at one commit.
type promotion struct {
	*Planner
	Promotion
	repo   environment.Repository
	loader *environment.Loader
	files  changes
	plan   Plan
	// rollbacks are the commits that may have undone a release of To.
	rollbacks func() ([]gitsource.Commit, error)
}

// Promote plans a promotion. It is all or nothing: one release that can't be promoted fails it.
func (p *Planner) Promote(ctx context.Context, repo environment.Repository, request Promotion) (*Plan, error) {
	request.Releases = slices.Compact(slices.Sorted(slices.Values(request.Releases)))
	job := &promotion{Planner: p, Promotion: request, repo: repo, loader: environment.NewLoader(), files: changes{}}
	job.rollbacks = sync.OnceValues(job.searchRollbacks)
	// The search of a long history takes as long as all the rest, and runs beside it.
	go job.rollbacks()    //nolint:errcheck // check takes the result
	defer job.rollbacks() //nolint:errcheck // no read may outlast the call
	p.Inputs.Renderer.Warm()
	from, to, err := job.load()
	if err != nil {
		return nil, err
	}
	if err := job.moveAll(ctx, from, to); err != nil {
		return nil, err
	}
	if len(job.plan.Releases) == 0 {
		job.plan.Summary = fmt.Sprintf("nothing to promote: %s already has what %s has", request.To, request.From)
		if len(request.Releases) > 0 {
			job.plan.Summary += " for " + list(request.Releases)
		}
		return &job.plan, nil
	}
	if err := job.check(ctx, job.plan.warnOfReaders(to, job.files)); err != nil {
		return nil, err
	}
	job.plan.Change = promotionCommit(request, repo, job.plan.Releases, job.files)
	return &job.plan, nil
}

func (j *promotion) load() (from, to *loaded, err error) {
	if j.From == j.To {
		return nil, nil, failure.New(failure.Config, "%s can't be promoted to itself", j.From)
	}
	var loading errgroup.Group
	loading.Go(func() (err error) {
		to, err = load(j.loader, j.repo, j.To)
		return err
	})
	from, err = load(j.loader, j.repo, j.From)
	if err := cmp.Or(err, loading.Wait()); err != nil {
		return nil, nil, err
	}
	if to.PromoteFrom != "" && to.PromoteFrom != j.From {
		return nil, nil, failure.New(failure.Config, "%s takes promotions only from %s (promoteFrom), not from %s", j.To, to.PromoteFrom, j.From).
			At(to.File, to.PromoteFromLine).WithHint("kedge promote %s %s", to.PromoteFrom, j.To)
	}
	return from, to, nil
}

func (j *promotion) moveAll(ctx context.Context, from, to *loaded) error {
	folders := j.Releases
	if len(folders) == 0 {
		for _, release := range from.Releases {
			folders = append(folders, release.Folder)
		}
	}
	var lacking []string
	var errs []error
	for _, folder := range folders {
		source, err := from.Release(folder)
		switch target := to.folders[folder]; {
		case err != nil:
		case target == nil && len(j.Releases) == 0:
			lacking = append(lacking, folder)
		case source.Err != nil:
			err = source.Err
		case target == nil:
			err = j.scaffold(source)
		default:
			err = j.move(ctx, source, target)
		}
		errs = append(errs, err)
	}
	if len(lacking) > 0 {
		j.plan.warn("%s lacks %s; a release is added only when it is named, as in: kedge promote %s %s %s", j.To, list(lacking), j.From, j.To, lacking[0])
	}
	return errors.Join(errs...)
}

// check refuses a promotion that doesn't render, repeats a mistake, or comes from a source that isn't well.
// The readers are other releases that it changes.
func (j *promotion) check(ctx context.Context, readers []string) error {
	if err := j.files.checkPaths(j.repo.Snapshot); err != nil {
		return err
	}
	env, err := load(j.loader, j.files.over(j.repo), j.To)
	if err != nil {
		return err
	}
	var folders []string
	var promoted []variants
	for _, moved := range j.plan.Releases {
		folders, promoted = append(folders, moved.Release), append(promoted, env.folders[moved.Release])
	}
	var changed []*environment.Release
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(folders, readers)))) {
		if _, err := env.Release(folder); err != nil {
			return err
		}
		changed = append(changed, env.folders[folder]...)
	}
	repeats := make(chan error, 1)
	go func() { repeats <- j.refuseRolledBack(ctx, promoted) }()
	if err := errors.Join(j.renderAll(ctx, changed), <-repeats); err != nil || j.Source == nil {
		return err
	}
	return j.checkDeployed(ctx, folders)
}
