package agent

import (
	"context"
	"slices"
	"time"
)

const (
	// reportPatience is how long a report that is overdue at the start waits for the first look at the cluster.
	reportPatience = 5 * time.Second
	loggedLines    = 50
)

func (t *term) keepReporting() {
	select {
	case <-t.submitted.firstPass:
	case <-time.After(reportPatience):
	case <-t.ctx.Done():
	}
	for t.ctx.Err() == nil {
		select {
		case <-at(t.journal.due()):
			t.report()
		case <-t.journal.rescheduled:
			t.backlog.records.ring()
		case <-t.ctx.Done():
		}
	}
}

func (t *term) report() {
	suspended := slices.Clone(*t.suspensions.Load())
	for i := range suspended {
		suspended[i].Reason = t.Inputs.Masker.Text(suspended[i].Reason)
	}
	r := t.journal.report(t.engine.Findings(), suspended, time.Now())
	r.ID, r.Environment, r.Cluster = t.id, t.name, t.Cluster

	// The repairs have left the journal, so this is finished even if the agent is told to stop.
	ctx, cancel := context.WithTimeout(t.lease.Context(), 5*time.Second)
	defer cancel()
	if err := t.store.SaveReport(ctx, *r); err != nil {
		t.log.Error("cannot store the report", "error", err)
	}
	if t.writeRecords(ctx) != nil {
		t.backlog.records.ring()
	}
	if t.lease.Context().Err() != nil {
		return // the next holder makes this report
	}
	lines := r.Lines()
	t.log.Info("drift report", "conflicts", r.Totals.Conflicts, "open", r.Totals.Open, "repaired", r.Totals.Repaired, "suspended", r.Totals.Suspended)
	for _, line := range lines[:min(len(lines), loggedLines)] {
		t.log.Info("drift report entry", "message", line)
	}
	t.outlets.report(r)
}
