package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	gosync "sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/metrics"
	"kedge/internal/notify"
	"kedge/internal/state"
	"kedge/internal/suspension"
	"kedge/internal/sync"
)

// termConfig says what a term is for.
type termConfig struct {
	id, name string
	role     state.Role
	// snapshot is the repository's head, if Git could be read.
	snapshot *gitsource.Snapshot
	// only limits the term to one release.
	only string
	// mayRename lets the cluster go by another --cluster than the recorded one.
	mayRename bool
	counters  *metrics.Environment
	// progress, if set, is told of each change of status in place of the log.
	progress func(sync.Status)
}

// term is one unbroken time of holding an id's lease. All its requests are fenced by that lease.
type term struct {
	*shared
	termConfig
	lease      *state.Lease
	log        *slog.Logger
	complaints *complaints
	ctx        context.Context
	end        context.CancelCauseFunc
	tasks      gosync.WaitGroup

	client    *cluster.Client
	engine    *sync.Engine
	store     *state.Store
	ledger    *state.Ledger
	journal   *journal
	events    *notify.Events
	backlog   backlog
	submitted submitted

	requests    observable[[]state.Request]
	suspensions atomic.Pointer[suspension.List]
}

// openTerm reads the records and starts the engine, for which it needs no Git.
func (s *shared) openTerm(ctx context.Context, lease *state.Lease, b termConfig) (*term, error) {
	log := s.Log.With("environment", b.name)
	t := &term{shared: s, termConfig: b, lease: lease, log: log, complaints: &complaints{log: log}, backlog: newBacklog()}
	t.submitted.firstPass = make(chan struct{})
	t.ctx, t.end = context.WithCancelCause(ctx)
	context.AfterFunc(lease.Context(), func() { t.end(context.Cause(lease.Context())) })

	config := lease.Fence(s.Kube)
	err := t.readRecords(config)
	if err == nil {
		err = t.startEngine(config)
	}
	if err != nil {
		err = cmp.Or(context.Cause(t.ctx), err)
		t.end(err)
		t.tasks.Wait()
		return nil, err
	}
	t.snapshot = nil // it would keep an old commit's objects alive
	t.tasks.Go(t.keepRecords)
	t.tasks.Go(t.keepEvents)
	t.counters.Lead(t.reading)
	return t, nil
}

func (t *term) readRecords(config *rest.Config) (err error) {
	if t.store, err = state.NewStore(config, t.StateNamespace, t.id); err != nil {
		return err
	}
	if t.events, err = notify.NewEvents(config, t.store.StatusObject()); err != nil {
		return err
	}
	if t.ledger, err = t.store.Ledger(t.ctx); err != nil {
		return err
	}
	if err := t.checkID(); err != nil {
		return err
	}
	before := t.ledger.Summary()
	if err := before.CheckCluster(t.Cluster); err != nil {
		if !t.mayRename {
			return failure.New(failure.Config, "%s; nothing was changed", err).
				WithHint("check --context and --cluster; if the cluster has a new name, sync with --force")
		}
		t.log.Warn("this cluster has had another --cluster until now, and gets the new one's values", "former", before.Cluster, "cluster", t.Cluster)
	}
	t.ledger.Update(func(s *state.Summary) { s.Environment, s.Cluster = t.name, t.Cluster })
	if t.journal, err = openJournal(t.ctx, t.store); err != nil {
		return err
	}
	suspensions, err := t.store.Suspensions(t.ctx)
	t.suspensions.Store(&suspensions)
	return err
}

// checkID refuses an id that another environment of the repository has used and still claims, as
// after a folder was copied: this one would uninstall the other's releases. A renamed folder passes.
func (t *term) checkID() error {
	other := t.ledger.Summary().Environment
	if other == "" || other == t.name {
		return nil
	}
	if t.snapshot != nil {
		env, err := environment.Read(environment.Repository{Snapshot: t.snapshot, Root: t.Root}, other)
		if errors.Is(err, environment.ErrMissing) || err == nil && env.ID != t.id {
			return nil
		}
	}
	return sharedID(t.id, other, t.name)
}

func sharedID(id, owner, other string) error {
	return failure.New(failure.Config, "the id %s belongs to environment %s in this cluster; nothing was changed", id, owner).
		WithHint("give %s an id of its own in its environment.yaml", other)
}

func (t *term) startEngine(config *rest.Config) (err error) {
	if user := t.Identities[t.name]; user != "" {
		config = rest.CopyConfig(config)
		config.Impersonate = rest.ImpersonationConfig{UserName: user}
	}
	if t.client, err = cluster.New(config, cluster.Options{Namespaces: t.Namespaces}); err != nil {
		return err
	}
	log := t.Log
	if t.progress != nil {
		log = slog.New(slog.DiscardHandler)
	}
	t.engine = sync.New(sync.Config{
		ID: t.id, Environment: t.name, Only: t.only, Cluster: t.client, Inputs: t.Inputs, Log: log,
		Previous: t.ledger.Releases(), Suspended: t.suspended, OnStatus: t.statusChanged, OnDrift: t.driftFound, OnRestored: t.restored,
	})
	if err := t.engine.Start(t.ctx); err != nil {
		return err
	}
	t.followOrders()
	return nil
}

// close stops the engine and, if the lease is still held, writes what is pending.
func (t *term) close() {
	t.counters.StandBy()
	t.end(nil)
	t.engine.Wait()
	t.tasks.Wait()
	ctx, cancel := context.WithTimeout(t.lease.Context(), 5*time.Second)
	defer cancel()
	for ctx.Err() == nil && cluster.IsTransient(t.writeRecords(ctx)) {
		sleep(ctx, writePause)
	}
	t.writeEvents(ctx)
}

func (t *term) reading() metrics.Reading {
	causes, problems := t.ledger.Summary().Problems, map[string]bool{}
	for _, problem := range []state.Problem{state.ProblemFetch, state.ProblemConfig, state.ProblemBrake} {
		problems[string(problem)] = causes[problem] != ""
	}
	return metrics.Reading{Releases: t.ledger.Releases(), Findings: t.engine.Findings(), Suspensions: len(*t.suspensions.Load()), Problems: problems}
}
