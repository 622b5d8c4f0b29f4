package agent

import (
	"context"
	"fmt"
	"hash/fnv"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kedge/internal/failure"
	"kedge/internal/notify"
	"kedge/internal/revision"
	"kedge/internal/state"
	"kedge/internal/sync"
)

// statusChanged is the engine's OnStatus.
func (t *term) statusChanged(before, after sync.Status) {
	fresh := t.ledger.Set(after, news(after))
	t.backlog.records.ring()
	t.backlog.events.ring() // puts off the events of others while work goes on
	if before.Drift != after.Drift {
		t.journal.touch()
	}
	if t.progress != nil {
		t.progress(after)
	} else if before.State != after.State {
		logState(t.Log, after)
	}
	t.count(before, after, fresh)
	if fresh {
		change := notify.Change{
			Release: after.Release, State: string(after.State), Revision: after.Revision, Commit: after.Commit,
			Stage: after.Stage, Message: after.Message, Hint: after.Hint, Warning: after.State == sync.Failed,
		}
		t.tell(change, revisionSecret(after))
	}
}

// news identifies a state that is worth announcing, such that a retry or a restart
// that ends in the same place is none. It is empty for the states in between.
func news(s sync.Status) string {
	switch s.State {
	case sync.Deployed:
		return fmt.Sprintf("%s/%d", s.State, s.Revision)
	case sync.Removed:
		if s.Revision == 0 { // it was never installed
			return ""
		}
		return string(s.State)
	case sync.Held, sync.Disowned:
		return string(s.State)
	case sync.Failed:
	default:
		return ""
	}
	switch s.Stage {
	case failure.Hook, failure.API, failure.Readiness: // their messages name pods, which come and go
		return fmt.Sprintf("%s/%s/%.12s", s.State, s.Stage, s.Commit)
	default:
		cause := fnv.New32a()
		_, _ = cause.Write([]byte(withoutDigits(s.Message))) // a hash never fails
		return fmt.Sprintf("%s/%s/%x", s.State, s.Stage, cause.Sum32())
	}
}

// logState tells why a release stands still. The engine logs what it does.
func logState(log *slog.Logger, s sync.Status) {
	level := slog.LevelDebug
	if s.State == sync.Waiting || s.State == sync.Progressing || s.State == sync.Held || s.State == sync.Disowned {
		level = slog.LevelInfo
	}
	log.Log(context.Background(), level, string(s.State), "release", s.Environment+"/"+s.Release, "message", s.Message)
}

func (t *term) count(before, after sync.Status, fresh bool) {
	working := before.State == sync.Syncing || before.State == sync.Progressing || before.State == sync.Uninstalling
	ended := fresh && (after.State == sync.Deployed || after.State == sync.Removed) || after.State == sync.Failed && (fresh || working)
	if !ended {
		return
	}
	var took time.Duration
	if !after.Started.IsZero() {
		took = time.Since(after.Started)
	}
	t.counters.Synced(after.State != sync.Failed, took)
	if head := t.submitted.head.Load(); after.State == sync.Deployed && head != nil && head.Hash == after.Commit {
		t.counters.Ready(time.Since(head.Time))
	}
}

// revisionSecret is the object that a release's events are about, if it has one.
func revisionSecret(s sync.Status) corev1.ObjectReference {
	if s.Revision == 0 {
		return corev1.ObjectReference{}
	}
	id := revision.Revision{Namespace: s.Namespace, Name: s.Name, Number: s.Revision}.SecretID()
	return corev1.ObjectReference{APIVersion: "v1", Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

// tell makes a notification and an event of a change.
func (t *term) tell(c notify.Change, about corev1.ObjectReference) {
	t.announce(c)
	c.Environment = t.name
	t.addEvent(notify.Event{Object: about, Reason: strings.ToUpper(c.State[:1]) + c.State[1:], Message: c.String(), Warning: c.Warning})
}

// setProblem records a problem of the whole environment, or its end if err is nil.
func (t *term) setProblem(problem state.Problem, err error) {
	cause := failure.Describe("", t.Inputs.Masker.Error(err))
	before := t.ledger.Summary().Problems[problem]
	if cause == before || problem == state.ProblemFetch && withoutDigits(cause) == withoutDigits(before) {
		return
	}
	t.ledger.SetProblem(problem, cause)
	t.backlog.records.ring()
	switch {
	case cause == "":
		t.log.Info("recovered", "problem", problem)
		t.tell(notify.Change{State: "recovered", Message: fmt.Sprintf("the %s problem is over", problem)}, corev1.ObjectReference{})
		return
	case before == "":
		t.tell(notify.Change{State: "stuck", Message: cause, Warning: true}, corev1.ObjectReference{})
	}
	if problem != state.ProblemFetch && t.role == state.RoleAgent { // the poller and the command say so themselves
		t.log.Error("stuck", "problem", problem, "error", cause)
	}
}
