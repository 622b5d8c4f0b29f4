package agent

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kedge/internal/drift"
	"kedge/internal/mask"
	"kedge/internal/notify"
	"kedge/internal/report"
)

const (
	// reportPatience is how long a report that is overdue at the start waits for the first look at the cluster.
	reportPatience = 5 * time.Second
	loggedLines    = 50
)

// driftFound is the engine's OnDrift.
func (t *term) driftFound(f drift.Finding) {
	fresh := t.journal.add(f)
	t.backlog.records.ring()
	if !fresh {
		return
	}
	t.counters.Found(f)
	target, text := t.name+"/"+f.Release, report.Describe(f)
	if f.Action == drift.Reverted {
		t.Log.Info("drift", "release", target, "action", f.Action, "message", text)
	} else {
		t.Log.Warn("drift", "release", target, "action", f.Action, "message", text)
	}
	if f.Action == drift.Conflict {
		t.announce(notify.Change{Release: f.Release, State: "conflict", Message: text, Warning: true})
	}
	object := corev1.ObjectReference{Kind: f.Object.Kind, Namespace: f.Object.Namespace, Name: f.Object.Name}
	if strings.Contains(object.Namespace, mask.Hidden) {
		object = corev1.ObjectReference{}
	}
	t.addEvent(notify.Event{Object: object, Reason: driftReason(f.Action), Message: target + ": " + text, Warning: true})
}

func driftReason(action drift.Action) string {
	switch action {
	case drift.Reverted:
		return "DriftReverted"
	case drift.Conflict:
		return "DriftConflict"
	case drift.Failed:
		return "DriftRepairFailed"
	default:
		return "DriftDetected"
	}
}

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
