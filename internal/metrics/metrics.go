// Package metrics is what the agent tells Prometheus.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"kedge/internal/buildinfo"
	"kedge/internal/drift"
)

// Metrics holds one process's metrics. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	fetches, fetchErrors prometheus.Counter
	lastFetch            atomic.Pointer[time.Time]
	dropped              *prometheus.CounterVec
}

// New registers the metrics of the process, Git and notifications.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.lastFetch.Store(new(time.Now()))
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(m.registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "kedge_build_info", Help: "Always 1; the label holds the version.", ConstLabels: prometheus.Labels{"version": buildinfo.Version()},
	}).Set(1)
	m.fetches = add.NewCounter(prometheus.CounterOpts{Name: "kedge_git_fetches_total", Help: "Fetches, whatever their result."})
	m.fetchErrors = add.NewCounter(prometheus.CounterOpts{Name: "kedge_git_errors_total", Help: "Fetches that failed or brought an untrusted commit."})
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kedge_git_last_fetch_age_seconds", Help: "Time since the last good fetch, or since the start.",
	}, func() float64 { return time.Since(*m.lastFetch.Load()).Seconds() })
	m.dropped = add.NewCounterVec(prometheus.CounterOpts{
		Name: "kedge_notifications_dropped_total", Help: "Notifications, reports and commit statuses that were given up on.",
	}, []string{"receiver"})
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Fetched counts a fetch.
func (m *Metrics) Fetched(err error) {
	m.fetches.Inc()
	if err != nil {
		m.fetchErrors.Inc()
		return
	}
	m.lastFetch.Store(new(time.Now()))
}

// Dropped returns the counter of lost messages for a kind of receiver.
func (m *Metrics) Dropped(receiver string) prometheus.Counter {
	return m.dropped.WithLabelValues(receiver)
}

// Environment holds one environment's metrics.
type Environment struct {
	syncs, findings         *prometheus.CounterVec
	repairs                 prometheus.Counter
	duration, commitToReady prometheus.Histogram
	gauges                  *gauges
}

// Environment registers an environment's metrics; call it once for each.
func (m *Metrics) Environment(name string) *Environment {
	registerer := prometheus.WrapRegistererWith(prometheus.Labels{"environment": name}, m.registry)
	add := promauto.With(registerer)
	seconds := []float64{.05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800}
	e := &Environment{
		syncs: add.NewCounterVec(prometheus.CounterOpts{
			Name: "kedge_syncs_total", Help: "Attempts to install, upgrade or uninstall a release, by result.",
		}, []string{"result"}),
		duration: add.NewHistogram(prometheus.HistogramOpts{
			Name: "kedge_sync_duration_seconds", Help: "Time from the start of work on a release to its result.", Buckets: seconds,
		}),
		commitToReady: add.NewHistogram(prometheus.HistogramOpts{
			Name: "kedge_commit_to_ready_seconds", Help: "Time from a commit to a release's being deployed from it.", Buckets: seconds,
		}),
		findings: add.NewCounterVec(prometheus.CounterOpts{
			Name: "kedge_drift_findings_total", Help: "Differences found in the cluster, by what kedge did.",
		}, []string{"action"}),
		repairs: add.NewCounter(prometheus.CounterOpts{Name: "kedge_drift_repairs_total", Help: "Differences that were undone."}),
		gauges:  newGauges(),
	}
	registerer.MustRegister(e.gauges)
	// A counter has to be there at zero, or increase() misses its first step.
	e.syncs.WithLabelValues(result(true))
	e.syncs.WithLabelValues(result(false))
	for _, action := range []drift.Action{drift.Reverted, drift.Reported, drift.Left, drift.Conflict, drift.Failed} {
		e.findings.WithLabelValues(string(action))
	}
	return e
}

func result(succeeded bool) string {
	if succeeded {
		return "success"
	}
	return "failure"
}

// Synced counts an attempt that has ended.
func (e *Environment) Synced(succeeded bool, took time.Duration) {
	e.syncs.WithLabelValues(result(succeeded)).Inc()
	e.duration.Observe(max(took, 0).Seconds())
}

// Ready records how long after its commit a release was deployed.
func (e *Environment) Ready(after time.Duration) { e.commitToReady.Observe(max(after, 0).Seconds()) }

// Found counts a finding.
func (e *Environment) Found(f drift.Finding) {
	e.findings.WithLabelValues(string(f.Action)).Inc()
	if f.Action == drift.Reverted {
		e.repairs.Inc()
	}
}
