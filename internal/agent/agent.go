// Package agent runs the engine: it follows Git, holds a lease for each
// environment, keeps the records in the cluster and tells people what happened.
//
// One poller publishes each fetch as a view. A steward for each environment
// finds its id and stands for the lease. While the lease is held there is a
// term, which owns the engine and ends with the lease. Sync is one short term.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"kedge/internal/environment"
	"kedge/internal/forge"
	"kedge/internal/gitsource"
	"kedge/internal/gitwrite"
	"kedge/internal/inputs"
	"kedge/internal/metrics"
	"kedge/internal/notify"
)

// Config is what both Run and Sync need.
type Config struct {
	Source *gitsource.Source
	// Root is the folder of the repository that holds environments/.
	Root string
	// Origin names the repository in the status record, and so holds no credential.
	Origin string
	// Cluster picks one of an environment's clusters.
	Cluster string
	Inputs  *inputs.Resolver
	Log     *slog.Logger

	Kube           *rest.Config
	StateNamespace string
	LeaseDuration  time.Duration
	// Identities holds, by environment, the user that is impersonated for everything but kedge's own records.
	Identities map[string]string
	// Namespaces, if set, are listed and watched one by one, in place of the whole cluster.
	Namespaces []string
}

// Options are what a running agent needs besides.
type Options struct {
	Environments []string
	Interval     time.Duration

	Notify, Reports []notify.Receiver
	ReportDir       string
	// Forge, if set, gets commit statuses.
	Forge *forge.Client
	// Reverts, if set, commits for onFailure: revert.
	Reverts *gitwrite.Writer
}

// Agent keeps environments in sync until it is stopped.
type Agent struct {
	*shared
	poller   *poller
	stewards []*steward
}

// shared is what all terms of a process have in common.
type shared struct {
	Config
	loader  *environment.Loader
	metrics *metrics.Metrics
	outlets *outlets
	// reverter is nil in a process that commits nothing.
	reverter *reverter
}

func newShared(config Config, options Options) *shared {
	m := metrics.New()
	return &shared{Config: config, loader: environment.NewLoader(), metrics: m, outlets: newOutlets(options, config.Log, m)}
}

// New starts nothing.
func New(config Config, options Options) *Agent {
	a := &Agent{shared: newShared(config, options)}
	a.poller = newPoller(a.shared, options.Environments, options.Interval)
	if options.Reverts != nil {
		a.reverter = newReverter(a.shared, options.Reverts, a.Fetch)
	}
	for _, name := range options.Environments {
		a.stewards = append(a.stewards, newSteward(a.shared, a.poller, name))
	}
	return a
}

// Run returns after ctx has ended, the records are written and the leases are given back.
// Every failure on the way is logged and tried again.
func (a *Agent) Run(ctx context.Context) {
	go a.poller.run(ctx) // not awaited: a hanging fetch must not delay the end
	var stewards sync.WaitGroup
	for _, s := range a.stewards {
		stewards.Go(func() { s.run(ctx) })
	}
	stewards.Wait()
	a.outlets.close()
}

// Fetch makes the agent fetch now. It does not block.
func (a *Agent) Fetch() { a.poller.wake.ring() }

// Pushed is Fetch for a webhook, which may have reached a standby and is then passed on.
func (a *Agent) Pushed() {
	a.Fetch()
	for _, s := range a.stewards {
		s.pushed.ring()
	}
}

// Handler serves /metrics, /healthz and /readyz.
func (a *Agent) Handler() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", a.metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		for _, s := range a.stewards {
			if !s.ready.Load() {
				http.Error(w, fmt.Sprintf("%s is neither guarded nor on standby; see the log", s.name), http.StatusServiceUnavailable)
				return
			}
		}
		http.Error(w, "ok", http.StatusOK)
	})
	return mux
}
