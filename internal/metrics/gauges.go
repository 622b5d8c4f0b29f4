package metrics

import (
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"kedge/internal/drift"
	"kedge/internal/sync"
)

// Reading is an environment's state at the time of a scrape.
type Reading struct {
	Releases    []sync.Status
	Findings    []drift.Finding
	Suspensions int
	// Problems says of each kind whether the environment has it.
	Problems map[string]bool
}

// Lead makes the gauges call read at each scrape, so that they cost nothing in between.
func (e *Environment) Lead(read func() Reading) { e.gauges.read.Store(&read) }

// StandBy leaves the gauges to the agent that holds the lease.
func (e *Environment) StandBy() { e.gauges.read.Store(nil) }

type gauges struct {
	read atomic.Pointer[func() Reading]

	leader, problem, suspensions, open, conflicts, state, healthy, drift *prometheus.Desc
}

func newGauges() *gauges {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	return &gauges{
		leader:      describe("kedge_leader", "1 if this process holds the environment's lease."),
		problem:     describe("kedge_environment_problem", "1 while the environment as a whole is stuck in this way.", "problem"),
		suspensions: describe("kedge_suspensions", "Suspensions in force."),
		open:        describe("kedge_drift_open", "Differences that have not been undone, conflicts included."),
		conflicts:   describe("kedge_drift_conflicts", "Fields and objects that another system holds."),
		state:       describe("kedge_release_state", "1 for the state that the release is in.", "release", "state"),
		healthy:     describe("kedge_release_healthy", "1 if all objects of the release are ready.", "release"),
		drift:       describe("kedge_release_drift", "Open differences of the release.", "release"),
	}
}

func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{g.leader, g.problem, g.suspensions, g.open, g.conflicts, g.state, g.healthy, g.drift} {
		out <- desc
	}
}

func (g *gauges) Collect(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	read := g.read.Load()
	if send(g.leader, count(read != nil)); read == nil {
		return
	}
	reading := (*read)()
	for problem, present := range reading.Problems {
		send(g.problem, count(present), problem)
	}
	conflicts := 0
	for _, f := range reading.Findings {
		conflicts += count(f.Action == drift.Conflict)
	}
	send(g.suspensions, reading.Suspensions)
	send(g.open, len(reading.Findings))
	send(g.conflicts, conflicts)
	for release, s := range byFolder(reading.Releases) {
		send(g.state, 1, release, string(s.State))
		send(g.healthy, count(s.Healthy), release)
		send(g.drift, s.Drift, release)
	}
}

// byFolder keeps the later news of a folder that has two releases while one replaces the other, since a series must be unique.
func byFolder(statuses []sync.Status) map[string]sync.Status {
	latest := make(map[string]sync.Status, len(statuses))
	for _, s := range statuses {
		if folder := strings.ToValidUTF8(s.Release, "?"); !s.Since.Before(latest[folder].Since) {
			latest[folder] = s
		}
	}
	return latest
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
