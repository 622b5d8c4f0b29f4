package agent

import (
	"context"

	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/state"
	"kedge/internal/sync"
)

// startTries is how often a sync begins anew when the API server stumbles.
const startTries = 5

// SyncOptions say what one sync is to do.
type SyncOptions struct {
	Target environment.Target
	// Force renders anew and tries failed releases again.
	Force bool
	// ConfirmDelete releases the deletion brake for the target.
	ConfirmDelete bool
	// Progress, if set, is told of each change of status in place of the log. It must not block.
	Progress func(sync.Status)
}

// Sync makes one pass under the environment's lease, or has it made by the agent that holds the lease.
// The error is for a sync that could not begin; the outcome tells of one that did.
func Sync(ctx context.Context, config Config, options SyncOptions) (*Outcome, error) {
	s := newShared(config, Options{})
	defer s.outlets.close()
	s.Inputs.Renderer.Warm()
	snapshot, err := s.Source.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	env, err := s.loader.Load(environment.Repository{Snapshot: snapshot, Root: s.Root}, options.Target.Environment, s.Cluster)
	if err != nil {
		return nil, err
	}
	e, err := newSyncRequest(config, env.ID, options)
	if err != nil {
		return nil, err
	}
	lease, outcome, err := e.leaseOrAnswer(ctx)
	if lease == nil {
		if own := snapshot.Commit().Hash; outcome != nil && outcome.Commit != "" && outcome.Commit != own {
			s.Log.Warn("the agent follows another commit than --repo shows", "agent", outcome.Commit, "repo", own)
		}
		return outcome, err
	}
	defer lease.Release()
	return s.syncOnce(ctx, lease, env, e)
}

func (s *shared) syncOnce(ctx context.Context, lease *state.Lease, env *environment.Environment, e *syncRequest) (*Outcome, error) {
	b := termConfig{
		id: env.ID, name: env.Name, role: state.RoleCommand, snapshot: env.Repository.Snapshot, only: e.request.Release,
		counters: s.metrics.Environment(env.Name), progress: e.progress, mayRename: e.request.Force,
	}
	t, err := s.openTerm(ctx, lease, b)
	for try := 1; try < startTries && cluster.IsTransient(err) && sleep(ctx, writePause); try++ {
		t, err = s.openTerm(ctx, lease, b)
	}
	if err != nil {
		return nil, err
	}
	defer t.close()
	t.setProblem(state.ProblemFetch, nil)
	t.setProblem(state.ProblemConfig, nil)
	return new(t.perform(t.ctx, e.request, func() (*environment.Environment, error) { return env, nil })), nil
}
