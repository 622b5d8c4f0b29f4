// Package sync is the engine that the agent and the command line share. It
// keeps the releases of one environment equal to what was last submitted.
//
// Each release is a unit that works on its own: it observes its revisions,
// decides (see decide) and acts, until there is nothing left to do. A unit at
// rest has no goroutine, and one that waits holds no worker.
package sync

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	gosync "sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/inputs"
	"kedge/internal/manifest"
	"kedge/internal/revision"
	"kedge/internal/watch"
)

const (
	// workers bounds the releases that render or write at once. Those that carry on
	// after a wait, or repair drift, have as many again, and never queue behind new work.
	workers = 12
	// startGrace is how long a started engine waits for Git's settings before it acts on the stored ones.
	startGrace = 3 * time.Second
)

// Config is what an engine needs. The functions are optional and must not block.
type Config struct {
	ID, Environment string
	// Only, if set, is the one release folder that the engine may touch.
	Only    string
	Cluster *cluster.Client
	Inputs  *inputs.Resolver
	Log     *slog.Logger
	// Previous is what the last engine of this id reported.
	Previous []Status
	// Suspended stops the sync and repair of a release. Call Wake when its answer changes.
	Suspended func(folder string) bool
	// OnStatus is told of each change. Removed is a release's last state.
	OnStatus func(before, after Status)
	// OnDrift is told of each repair and each newly open finding.
	OnDrift func(drift.Finding)
	// OnRestored is told, once in each run, that onFailure: revert has restored
	// the revision of Status.GoodCommit in place of that of Status.Commit.
	OnRestored func(Status)
}

// Engine is safe for concurrent use.
type Engine struct {
	Config
	store   *revision.Store
	site    *drift.Site
	feed    *cluster.Feed
	renders atomic.Pointer[capabilities]

	lifetime          context.Context
	starters, carries chan struct{}
	busy              gosync.WaitGroup
	diagnoses         *rate.Limiter

	// mutex guards what follows, and the shared part of each unit.
	mutex gosync.Mutex
	units map[revision.Key]*unit
	// previous holds the statuses from before the start that no unit has taken up yet.
	previous map[revision.Key]Status
	acting   bool
	round    *round
	// reserved holds the objects that a release is about to create.
	reserved map[manifest.ID]revision.Key
}

// New returns an engine that does nothing until it is started.
func New(config Config) *Engine {
	config.Log = cmp.Or(config.Log, slog.Default())
	previous := map[revision.Key]Status{}
	for _, status := range config.Previous {
		previous[status.key()] = status
	}
	return &Engine{
		previous: previous, Config: config, store: revision.NewStore(config.Cluster),
		starters: make(chan struct{}, workers), carries: make(chan struct{}, workers),
		diagnoses: rate.NewLimiter(diagnosesPerSecond, diagnosesAtOnce),
		units:     map[revision.Key]*unit{}, reserved: map[manifest.ID]revision.Key{},
	}
}

// Start loads the id's revisions and watches their objects, without Git. The
// engine acts from the first Submit or Wake, or after a short grace, until ctx ends.
func (e *Engine) Start(ctx context.Context) error {
	if err := e.load(ctx); err != nil {
		return err
	}
	time.AfterFunc(startGrace, e.act)
	return nil
}

// act lets the units begin.
func (e *Engine) act() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.actLocked()
}

func (e *Engine) actLocked() {
	if e.acting {
		return
	}
	e.acting = true
	for _, u := range e.units {
		u.unsettle()
	}
}

// Wake has every release look again at whether it is suspended.
func (e *Engine) Wake() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.actLocked()
	for _, u := range e.units {
		u.unsettle()
	}
}

// Wait returns once the engine's context has ended and its last request is over.
func (e *Engine) Wait() {
	e.mutex.Lock()
	lifetime := e.lifetime
	e.mutex.Unlock()
	if lifetime != nil {
		<-lifetime.Done()
	}
	// No unit starts after the end, and one that was just starting holds the mutex.
	e.mutex.Lock()
	e.acting = false
	e.mutex.Unlock()
	e.busy.Wait()
}

// Statuses returns the status of each release, sorted by folder.
func (e *Engine) Statuses() []Status {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	statuses := make([]Status, 0, len(e.units))
	for _, u := range e.units {
		if !u.passive() {
			statuses = append(statuses, u.shared.status)
		}
	}
	sortStatuses(statuses)
	return statuses
}

// Findings returns the open findings, sorted by release.
func (e *Engine) Findings() []drift.Finding {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	var findings []drift.Finding
	for _, u := range e.units {
		findings = append(findings, u.shared.findings...)
	}
	sortFindings(findings)
	return findings
}

func sortFindings(findings []drift.Finding) {
	slices.SortStableFunc(findings, func(a, b drift.Finding) int { return cmp.Compare(a.Release, b.Release) })
}

// objectChanged passes a watch event to the releases that it may concern.
func (e *Engine) objectChanged(event watch.Event) {
	for _, key := range slices.Compact([]revision.Key{event.Before.Release, event.After.Release}) {
		e.mutex.Lock()
		u := e.units[key]
		e.mutex.Unlock()
		if u == nil {
			continue
		}
		u.guard.Observe(event)
		u.nudge()
	}
}

// kindsAdded retries the releases that may have been refused for want of a kind.
func (e *Engine) kindsAdded() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, u := range e.units {
		// One that is at work now may be about to be refused.
		if u.shared.refused || u.shared.running {
			u.shared.reconsider = true
			u.unsettle()
		}
	}
}
