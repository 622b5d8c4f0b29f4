package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"kedge/internal/metrics"
	"kedge/internal/state"
)

const (
	// gitPatience is how long a starting agent waits for Git before it guards what the status record names.
	gitPatience = 2 * time.Second
	retryPause  = 2 * time.Second
)

var errIDChanged = errors.New("the environment's id has changed")

// steward looks after one environment for the life of the process.
type steward struct {
	*shared
	poller     *poller
	name       string
	log        *slog.Logger
	complaints *complaints
	counters   *metrics.Environment

	ready  atomic.Bool
	pushed bell
}

func newSteward(s *shared, p *poller, name string) *steward {
	log := s.Log.With("environment", name)
	return &steward{shared: s, poller: p, name: name, log: log, complaints: &complaints{log: log}, counters: s.metrics.Environment(name), pushed: newBell()}
}

func (s *steward) run(ctx context.Context) {
	for id := s.findID(ctx, ""); ctx.Err() == nil; id = s.findID(ctx, id) {
		err := s.stand(ctx, id)
		s.ready.Store(false)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errIDChanged):
			s.log.Warn("the id has changed; releases of the former id stay as they are and are no longer guarded", "former", id)
		case errors.Is(err, state.ErrLeaseLost):
			s.log.Warn("lost the lease", "id", id)
		default:
			s.complaints.about("cannot start")(err)
			sleep(ctx, retryPause)
		}
	}
}

// findID takes the id from Git. While Git is away or the environment is broken, it
// takes the one known already, or else the one in the status record.
func (s *steward) findID(ctx context.Context, known string) string {
	patience, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	s.poller.latest.await(patience, func(v view) bool { return known != "" || !v.began.IsZero() })
	for looked := false; ; {
		v, changed := s.poller.latest.get()
		l := v.environments[s.name]
		if l.env != nil {
			return l.env.ID
		}
		if known == "" && !looked {
			known, looked = s.recordedID(ctx)
		}
		if known != "" {
			return known
		}
		if l.err != nil {
			s.complaints.about("cannot load the environment")(l.err)
		}
		select {
		case <-changed:
		case <-time.After(retryPause):
		case <-ctx.Done():
			return ""
		}
	}
}

// recordedID also reports whether the cluster answered.
func (s *steward) recordedID(ctx context.Context) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	records, err := state.Summaries(ctx, s.Kube, s.StateNamespace)
	if err != nil {
		s.complaints.about("cannot look for the status record")(err)
	}
	if record := state.Find(records, s.name, s.Origin); record != nil {
		return record.ID, true
	}
	return "", err == nil
}

// stand waits for an id's lease and serves one term. It returns why that ended.
func (s *steward) stand(ctx context.Context, id string) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		s.poller.latest.await(ctx, func(v view) bool { env := v.environments[s.name].env; return env != nil && env.ID != id })
		end(errIDChanged)
	}()

	lease, err := s.acquire(ctx, id)
	if err != nil {
		return err
	}
	defer lease.Release()
	s.ready.Store(false)
	v, _ := s.poller.latest.get()
	t, err := s.openTerm(ctx, lease, termConfig{id: id, name: s.name, role: state.RoleAgent, snapshot: v.snapshot, counters: s.counters, mayRename: true})
	if err != nil {
		return err
	}
	defer t.close()
	s.log.Info("guarding", "id", id, "identity", lease.Identity())
	s.ready.Store(true)
	t.serve(s.poller)
	return context.Cause(t.ctx)
}

func (s *steward) acquire(ctx context.Context, id string) (*state.Lease, error) {
	store, err := state.NewStore(s.Kube, s.StateNamespace, id)
	if err != nil {
		return nil, err
	}
	standby, stop := context.WithCancel(ctx)
	defer stop()
	var holder string
	return store.Acquire(ctx, state.Candidate{
		Role: state.RoleAgent, Duration: s.LeaseDuration, Failed: s.complaints.about("cannot reach the lease"),
		Waiting: func(h state.Holder) {
			if holder == "" {
				go s.passOnPushes(standby, store)
			}
			if holder != h.Identity {
				holder = h.Identity
				s.log.Info("standing by", "id", id, "holder", holder)
			}
			s.ready.Store(true)
		},
	})
}

func (s *steward) passOnPushes(ctx context.Context, store *state.Store) {
	for s.pushed.wait(ctx) {
		if err := store.PassOnPush(ctx); err != nil && ctx.Err() == nil {
			s.complaints.about("cannot pass a push on to the leader")(err)
		}
	}
}
