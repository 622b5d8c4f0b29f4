package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/state"
	"kedge/internal/sync"
	"kedge/internal/trailer"
)

// Outcome is how a sync ended. Its texts are masked.
type Outcome struct {
	Environment string `json:"environment"`
	Commit      string `json:"commit,omitempty"`
	// Agent is the identity of the agent that did the work, if one did.
	Agent string `json:"agent,omitempty"`
	// Failed says that the target does not match the commit: see Error and the releases.
	Failed bool `json:"failed"`
	// Error is what stopped the sync as a whole.
	Error    string        `json:"error,omitempty"`
	Releases []sync.Status `json:"releases"`
}

// perform makes one pass for a request. It calls latest when no other pass can come in between.
func (t *term) perform(ctx context.Context, request state.Request, latest func() (*environment.Environment, error)) Outcome {
	t.submitted.mu.Lock()
	env, err := latest()
	if err == nil {
		err = t.admit(env, request)
	}
	var p *pass
	if err == nil {
		p, err = t.submit(env, request)
	}
	calendar := t.submitted.calendar
	t.submitted.mu.Unlock()
	if err != nil {
		return t.outcome(request, "", nil, err)
	}
	if t.progress != nil {
		for _, s := range t.engine.Statuses() { // those that have nothing to do report nothing
			t.progress(s)
		}
	}
	statuses, err := t.settle(ctx, p)
	if slices.ContainsFunc(statuses, func(s sync.Status) bool { return s.State == sync.Held }) {
		err = errors.Join(err, closedWindow(t.name, calendar.Opens(time.Now())))
	}
	return t.outcome(request, p.commit, statuses, err)
}

// admit refuses a target that is unknown or suspended.
func (t *term) admit(env *environment.Environment, request state.Request) error {
	if s, found := t.suspensions.Load().Covering(request.Release); found {
		return failure.New("", "%s is %s", s.Target(t.name), s).WithHint("kedge resume %s", s.Target(t.name))
	}
	isTarget := func(s sync.Status) bool { return s.Release == request.Release }
	if request.Release == "" || slices.ContainsFunc(t.engine.Statuses(), isTarget) || slices.ContainsFunc(t.ledger.Releases(), isTarget) {
		return nil
	}
	_, err := env.Release(request.Release)
	return err
}

func closedWindow(name string, opens time.Time) error {
	until := ""
	if !opens.IsZero() {
		until = " until " + opens.UTC().Format(time.RFC3339)
	}
	return failure.New("", "the sync window is closed%s", until).
		WithHint("in an emergency, push a commit with the trailer %q", fmt.Sprintf("%s: %s/RELEASE", trailer.Rollback, name))
}

func (t *term) outcome(request state.Request, commit string, statuses []sync.Status, err error) Outcome {
	return Outcome{
		Environment: request.Environment, Commit: commit, Releases: append([]sync.Status{}, statuses...),
		Error:  failure.Describe("", t.Inputs.Masker.Error(err)),
		Failed: err != nil || slices.ContainsFunc(statuses, fellShort),
	}
}

// fellShort reports whether a release has failed or waits. Being suspended is what somebody wanted.
func fellShort(s sync.Status) bool { return !isDone(s) && s.State != sync.Suspended }

func isDone(s sync.Status) bool {
	return s.State == sync.Deployed || s.State == sync.Removed || s.State == sync.Disowned
}
