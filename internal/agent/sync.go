package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	gosync "sync"

	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/state"
	"kedge/internal/sync"
)

// startTries is how often a sync begins anew when the API server stumbles.
const startTries = 5

var errAnswered = errors.New("the agent has answered")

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
	e, err := newErrand(config, env.ID, options)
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

func (s *shared) syncOnce(ctx context.Context, lease *state.Lease, env *environment.Environment, e *errand) (*Outcome, error) {
	b := brief{
		id: env.ID, name: env.Name, role: state.RoleCommand, snapshot: env.Repository.Snapshot, only: e.request.Release,
		counters: s.metrics.Environment(env.Name), progress: e.progress,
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

// Ask is Sync for a caller that has no repository: only an agent can do the work. config needs no Source or Inputs.
func Ask(ctx context.Context, config Config, id string, options SyncOptions) (*Outcome, error) {
	e, err := newErrand(config, id, options)
	if err != nil {
		return nil, err
	}
	lease, outcome, err := e.leaseOrAnswer(ctx)
	if lease != nil {
		lease.Release()
		return nil, errors.New("the agent has gone, and there is no repository to sync from")
	}
	return outcome, err
}

// errand is a sync on its way to whoever can do it.
type errand struct {
	Config
	store    *state.Store
	request  state.Request
	progress func(sync.Status)
}

func newErrand(config Config, id string, o SyncOptions) (*errand, error) {
	store, err := state.NewStore(config.Kube, config.StateNamespace, id)
	request := state.Request{Environment: o.Target.Environment, Release: o.Target.Release, Force: o.Force, ConfirmDelete: o.ConfirmDelete}
	return &errand{Config: config, store: store, request: request, progress: o.Progress}, err
}

// leaseOrAnswer stands for the lease and meanwhile asks each agent that holds it, so that an agent
// that dies leaves nobody waiting. It returns whichever comes first.
func (e *errand) leaseOrAnswer(ctx context.Context) (*state.Lease, *Outcome, error) {
	ctx, end := context.WithCancelCause(ctx)
	var (
		asking   gosync.WaitGroup
		outcome  *Outcome
		holder   string
		withdraw = func() {}
	)
	lease, err := e.store.Acquire(ctx, state.Candidate{Role: state.RoleCommand, Duration: e.LeaseDuration, Waiting: func(h state.Holder) {
		if h.Identity == holder {
			return
		}
		holder = h.Identity
		withdraw()
		asking.Wait()
		if h.Role != state.RoleAgent {
			e.Log.Info("waiting for another command to give back the lease", "holder", holder)
			return
		}
		e.Log.Info("asking the agent that holds the lease", "agent", holder)
		ctx, cancel := context.WithCancel(ctx)
		withdraw = cancel
		asking.Go(func() {
			if answered, err := e.ask(ctx, h.Identity); ctx.Err() == nil {
				outcome = answered
				end(cmp.Or(err, errAnswered))
			}
		})
	}})
	end(nil)
	asking.Wait()
	if errors.Is(err, errAnswered) {
		return nil, outcome, nil
	}
	return lease, nil, err
}

func (e *errand) ask(ctx context.Context, agent string) (*Outcome, error) {
	var watching gosync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if e.progress != nil {
		watching.Go(func() {
			e.store.WatchReleases(ctx, func(statuses []sync.Status) {
				for _, s := range e.ofTarget(statuses) {
					e.progress(s)
				}
			})
		})
	}
	request := e.request
	request.To = agent
	answer, err := e.store.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Environment: request.Environment, Commit: answer.Commit, Agent: agent, Failed: answer.Failed, Error: answer.Error, Releases: []sync.Status{}}
	if answer.Commit == "" { // refused before any pass
		return outcome, nil
	}
	record, err := e.store.Status(ctx)
	outcome.Releases = append(e.ofTarget(record.Releases), answer.Removed...)
	return outcome, err
}

func (e *errand) ofTarget(statuses []sync.Status) []sync.Status {
	return slices.DeleteFunc(statuses, func(s sync.Status) bool { return e.request.Release != "" && s.Release != e.request.Release })
}
