package agent

import (
	"context"
	"log/slog"
	"time"

	"kedge/internal/forge"
	"kedge/internal/metrics"
	"kedge/internal/notify"
	"kedge/internal/report"
)

// outlets are the ways out of the process. They outlive terms, and none of them blocks.
type outlets struct {
	log             *slog.Logger
	notify, reports []*notify.Webhook
	reportDir       string
	forge           *forge.Client
	statuses        *notify.Queue
	queues          []*notify.Queue
}

func newOutlets(options Options, log *slog.Logger, m *metrics.Metrics) *outlets {
	failed := func(receiver string) func(error, bool) {
		dropped, complaints := m.Dropped(receiver), &complaints{log: log.With("receiver", receiver)}
		return func(err error, gaveUp bool) {
			if !gaveUp {
				complaints.about("cannot deliver a message; trying again")(err)
				return
			}
			dropped.Inc()
			complaints.about("dropped a message")(err)
		}
	}
	o := &outlets{log: log, reportDir: options.ReportDir, forge: options.Forge, statuses: notify.NewQueue(failed("forge"))}
	o.queues = []*notify.Queue{o.statuses}
	open := func(receivers []notify.Receiver) (hooks []*notify.Webhook) {
		for _, receiver := range receivers {
			kind := "webhook"
			if receiver.Slack {
				kind = "slack"
			}
			hook := notify.NewWebhook(receiver, failed(kind))
			hooks, o.queues = append(hooks, hook), append(o.queues, hook.Queue)
		}
		return hooks
	}
	if o.notify, o.reports = open(options.Notify), open(options.Reports); o.reports == nil {
		o.reports = o.notify
	}
	return o
}

func (o *outlets) changes(changes []notify.Change) {
	for _, hook := range o.notify {
		hook.Changes(changes)
	}
}

func (o *outlets) report(r *report.Report) {
	for _, hook := range o.reports {
		hook.Report(r)
	}
	if o.reportDir == "" {
		return
	}
	if err := report.Save(o.reportDir, r); err != nil {
		o.log.Error("cannot save the report", "environment", r.Environment, "error", err)
	}
}

func (o *outlets) commitStatus(commit string, status forge.Status) {
	o.statuses.Add(func(ctx context.Context) error { return o.forge.SetStatus(ctx, commit, status) })
}

// close gives what is queued a moment to go out.
func (o *outlets) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	for _, queue := range o.queues {
		queue.Close(ctx)
	}
}
