package promote

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/render"
)

// render renders a release offline, with placeholders for its secrets.
func (p *Planner) render(ctx context.Context, release *environment.Release) (*render.Result, error) {
	in, err := p.Inputs.Resolve(ctx, release)
	if err != nil {
		return nil, err
	}
	return p.Inputs.Render(ctx, in, p.Offline)
}

// renderState fails for a state that the agent would not deploy.
func (p *Planner) renderState(ctx context.Context, loader *environment.Loader, s *state) error {
	releases, err := s.related(loader)
	if err != nil {
		return err
	}
	return p.renderAll(ctx, releases)
}

// renderAll returns the errors of all releases that don't render.
func (p *Planner) renderAll(ctx context.Context, releases []*environment.Release) error {
	errs := make([]error, len(releases))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, release := range releases {
		group.Go(func() error {
			name := release.Target().String()
			if release.Cluster != "" {
				name += " in cluster " + release.Cluster
			}
			_, err := p.render(ctx, release)
			for _, cause := range failure.All(err) {
				errs[i] = errors.Join(errs[i], fmt.Errorf("%s would not render: %w", name, cause))
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(errs...)
}
