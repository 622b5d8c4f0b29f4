package diff

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/render"
)

// parallelism keeps the render workers busy while other releases are read and compared.
const parallelism = 8

// Options narrow a comparison of commits.
type Options struct {
	// Target is all environments if it is empty, and Cluster all of their clusters.
	Target  environment.Target
	Cluster string
	// Offline is what templates see of a cluster.
	Offline render.Target
}

type comparer struct {
	Options
	resolver *inputs.Resolver
	charts   sync.Map // chartKey to func() chartCheck
}

// Commits compares what two commits render, without a cluster. It renders only
// releases whose inputs differ. A release that fails does so in the report.
func Commits(ctx context.Context, resolver *inputs.Resolver, base, head environment.Repository, options Options) (*Report, error) {
	c := &comparer{Options: options, resolver: resolver}
	views, releases, err := c.loadViews(base, head)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, v := range views {
		for _, p := range v.pairs {
			group.Go(func() error {
				if err := c.compareRelease(ctx, p); err != nil {
					p.result.fail(err)
				} else if p.head != nil {
					p.result.HeldBack = v.head.HeldBack(p.head, p.reads...)
				}
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, v := range views {
		releases = append(releases, v.results()...)
	}
	return newReport(base.Snapshot.Commit().Hash, releases), nil
}

// loadViews also returns what is to be said of whole environments.
func (c *comparer) loadViews(base, head environment.Repository) (views []*view, remarks []*Release, err error) {
	names := []string{c.Target.Environment}
	if c.Target.Environment == "" {
		newNames, err := environment.NamesFor(head, c.Cluster)
		oldNames, baseErr := environment.NamesFor(base, c.Cluster)
		if err != nil && (baseErr != nil || !errors.Is(err, environment.ErrMissing)) {
			return nil, nil, err
		}
		names = slices.Compact(slices.Sorted(slices.Values(append(newNames, oldNames...))))
	}
	loader := environment.NewLoader()
	for _, name := range names {
		remark := &Release{Environment: name, Action: Unchanged}
		found, err := c.loadEnvironment(loader, base, head, remark)
		if err != nil && c.Target.Environment != "" {
			return nil, nil, err
		} else if err != nil {
			remark.fail(err)
		}
		views, remarks = append(views, found...), append(remarks, remark)
	}
	return views, remarks, nil
}

func (c *comparer) loadEnvironment(loader *environment.Loader, base, head environment.Repository, remark *Release) ([]*view, error) {
	name := remark.Environment
	before, baseErr := loader.LoadAll(base, name)
	after, err := loader.LoadAll(head, name)
	switch {
	case isAbsent(err) && baseErr == nil:
		remark.Action = Removed
		remark.warn(Deletion, "the environment is removed or left empty: its agent will report an error and uninstall nothing")
		return nil, nil
	case errors.Is(err, environment.ErrEmpty) && c.Target.Environment == "":
		return nil, nil
	case err != nil:
		return nil, err
	case baseErr != nil && !isAbsent(baseErr):
		remark.note("the base commit doesn't load, so all releases show as new: %v", baseErr)
	case baseErr == nil && before[0].ID != after[0].ID:
		remark.warn(Refused, "the id changes from %s to %s, and releases of another id are never changed", before[0].ID, after[0].ID)
	}
	for _, old := range before {
		if old.Cluster != "" && !slices.Contains(after[0].Clusters, old.Cluster) {
			remark.warn(Deletion, "cluster %s is no longer listed: its agent will report an error and uninstall nothing", old.Cluster)
		}
	}
	if c.Cluster == "" {
		return c.pairClusters(before, after)
	}
	one, err := loader.Load(head, name, c.Cluster)
	if err != nil {
		if c.Target.Environment == "" {
			return nil, nil // the cluster is no longer listed, as the remark says
		}
		return nil, err
	}
	if old, err := loader.Load(base, name, c.Cluster); err == nil { // also if it lists no clusters
		before = []*environment.Environment{old}
	}
	return c.pairClusters(before, []*environment.Environment{one})
}

func isAbsent(err error) bool {
	return errors.Is(err, environment.ErrMissing) || errors.Is(err, environment.ErrEmpty)
}

func (c *comparer) pairClusters(before, after []*environment.Environment) ([]*view, error) {
	var views []*view
	for _, head := range after {
		var old []*environment.Release
		for _, base := range before {
			if base.Cluster == head.Cluster || base.Cluster == "" || head.Cluster == "" && old == nil {
				old = base.Releases
			}
		}
		v := newView(old, head, c.Target.Release)
		if len(v.pairs) == 0 {
			_, err := head.Release(c.Target.Release)
			return nil, err
		}
		views = append(views, v)
	}
	return views, nil
}

type chartKey struct{ environment, path, oldPin, newPin string }

type chartCheck struct {
	same  bool
	reads []string
}

// untouched tells from object ids that a release's inputs are the same, without parsing its
// values or fetching its chart. Only resolving can tell that of templates and manifests.
func (c *comparer) untouched(ctx context.Context, p *pair) bool {
	if p.base.Fingerprint != p.head.Fingerprint || p.head.Manifests != "" || slices.ContainsFunc(p.head.Layers, environment.Layer.IsTemplate) {
		return false
	}
	if p.head.Chart.Path == "" {
		return true
	}
	check, _ := c.charts.LoadOrStore(chartKey{p.head.Environment, p.head.Chart.Path, p.base.Pin, p.head.Pin}, sync.OnceValue(func() chartCheck {
		files := environment.Record(p.head.Files)
		_, err := c.resolver.Charts.Load(ctx, files, p.head.Chart)
		return chartCheck{err == nil && files.Footprint().Unchanged(p.base.Files), files.Footprint().Paths()}
	}))
	result := check.(func() chartCheck)()
	p.reads = result.reads
	return result.same
}
