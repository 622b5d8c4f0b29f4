package agent

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kedge/internal/drift"
	"kedge/internal/manifest"
	"kedge/internal/mask"
	"kedge/internal/notify"
	"kedge/internal/report"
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
	t.addEvent(notify.Event{Object: object, Identify: t.identify(f.Object), Reason: driftReason(f.Action), Message: target + ": " + text, Warning: true})
}

// identify adds the API version and UID, by which kubectl events and kubectl describe find an object's events.
func (t *term) identify(id manifest.ID) func(context.Context, *corev1.ObjectReference) {
	return func(ctx context.Context, object *corev1.ObjectReference) {
		if live, err := t.client.Get(ctx, id, ""); err == nil && live != nil {
			object.APIVersion, object.UID = live.GetAPIVersion(), live.GetUID()
		}
	}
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
