package agent

import (
	"context"
	"time"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
)

// view is the repository as of the latest fetch.
type view struct {
	// began is when that fetch started, and zero before the first has ended.
	began time.Time
	err   error
	// failures counts the fetches that have failed in a row.
	failures int

	// snapshot and environments are from the last good fetch.
	snapshot     *gitsource.Snapshot
	environments map[string]loaded
}

type loaded struct {
	env *environment.Environment
	err error
}

// poller fetches on an interval and on request, and loads the environments of each new commit.
type poller struct {
	*shared
	names    []string
	interval time.Duration
	wake     bell
	latest   observable[view]
}

func newPoller(s *shared, names []string, interval time.Duration) *poller {
	return &poller{shared: s, names: names, interval: interval, wake: newBell()}
}

func (p *poller) run(ctx context.Context) {
	complain := (&complaints{log: p.Log}).about("cannot fetch")
	var v view
	for asked := true; ; {
		if asked {
			p.Inputs.Renderer.Warm() // a render is likely to follow
		}
		if v = p.fetch(ctx, v); ctx.Err() != nil {
			return
		}
		p.latest.set(v)
		pause := p.interval
		if v.err != nil {
			complain(v.err)
			pause = min(pause, time.Second<<min(v.failures-1, 6))
		}
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
			asked = true
		case <-time.After(pause):
			asked = false
		}
	}
}

func (p *poller) fetch(ctx context.Context, before view) view {
	next := view{began: time.Now(), environments: map[string]loaded{}}
	next.snapshot, next.err = p.Source.Fetch(ctx)
	p.metrics.Fetched(next.err)
	if next.err != nil {
		next.failures, next.snapshot, next.environments = before.failures+1, before.snapshot, before.environments
		return next
	}
	for _, name := range p.names {
		l := before.environments[name]
		if next.snapshot != before.snapshot || l.err != nil {
			l.env, l.err = p.loader.Load(environment.Repository{Snapshot: next.snapshot, Root: p.Root}, name, p.Cluster)
		}
		next.environments[name] = l
	}
	return next
}

// fetchNow waits for a fetch that starts after the call, and returns its error.
func (p *poller) fetchNow(ctx context.Context) error {
	asked := time.Now()
	p.wake.ring()
	v, ok := p.latest.await(ctx, func(v view) bool { return v.began.After(asked) })
	if !ok {
		return ctx.Err()
	}
	return v.err
}
