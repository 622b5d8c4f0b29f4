package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	gosync "sync"

	"kedge/internal/state"
	"kedge/internal/sync"
)

var errAnswered = errors.New("the agent has answered")

// Ask is Sync for a caller that has no repository: only an agent can do the work. config needs no Source or Inputs.
func Ask(ctx context.Context, config Config, id string, options SyncOptions) (*Outcome, error) {
	e, err := newSyncRequest(config, id, options)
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

// syncRequest is a sync on its way to whoever can do it.
type syncRequest struct {
	Config
	store    *state.Store
	request  state.Request
	progress func(sync.Status)
}

func newSyncRequest(config Config, id string, o SyncOptions) (*syncRequest, error) {
	store, err := state.NewStore(config.Kube, config.StateNamespace, id)
	request := state.Request{
		Environment: o.Target.Environment, Cluster: config.Cluster, Release: o.Target.Release, Force: o.Force, ConfirmDelete: o.ConfirmDelete,
	}
	return &syncRequest{Config: config, store: store, request: request, progress: o.Progress}, err
}

// leaseOrAnswer stands for the lease and meanwhile asks each agent that holds it, so that an agent
// that dies leaves nobody waiting. It returns whichever comes first.
func (e *syncRequest) leaseOrAnswer(ctx context.Context) (*state.Lease, *Outcome, error) {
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

func (e *syncRequest) ask(ctx context.Context, agent string) (*Outcome, error) {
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

func (e *syncRequest) ofTarget(statuses []sync.Status) []sync.Status {
	return slices.DeleteFunc(statuses, func(s sync.Status) bool { return e.request.Release != "" && s.Release != e.request.Release })
}
