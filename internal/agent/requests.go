package agent

import (
	"context"
	"slices"
	"time"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/state"
	"kedge/internal/sync"
)

// answerLife is how long an answer waits for an asker that may have been killed.
const answerLife = time.Minute

// answerRequests works on each request for as long as its record exists.
func (t *term) answerRequests(p *poller) {
	working := map[string]context.CancelFunc{}
	for t.ctx.Err() == nil {
		requests, changed := t.requests.get()
		for name, cancel := range working {
			if !slices.ContainsFunc(requests, func(r state.Request) bool { return r.Name == name }) {
				cancel()
				delete(working, name)
			}
		}
		for _, request := range requests {
			switch {
			case request.FetchOnly:
				t.discard(request) // first, so that a later push makes a new request
				p.wake.ring()
			case working[request.Name] == nil:
				ctx, cancel := context.WithCancel(t.ctx)
				working[request.Name] = cancel
				t.tasks.Go(func() { t.answer(ctx, p, request) })
			}
		}
		select {
		case <-changed:
		case <-t.ctx.Done():
		}
	}
}

func (t *term) discard(request state.Request) {
	if err := t.store.Discard(t.ctx, request); err != nil && t.ctx.Err() == nil {
		t.complaints.about("cannot delete a request")(err)
	}
}

func (t *term) answer(ctx context.Context, p *poller, request state.Request) {
	if request.To == t.lease.Identity() {
		t.log.Info("sync requested", "release", request.Release, "force", request.Force, "confirmDelete", request.ConfirmDelete)
		outcome := t.fulfil(ctx, p, request)
		answer := state.Answer{Commit: outcome.Commit, Error: outcome.Error, Failed: outcome.Failed}
		answer.Removed = slices.DeleteFunc(outcome.Releases, func(s sync.Status) bool { return s.State != sync.Removed })
		for ctx.Err() == nil {
			_ = t.writeRecords(ctx) // it logs its failure, and the answer counts for more
			if t.store.Answer(ctx, request, answer) == nil {
				break
			}
			sleep(ctx, retryPause)
		}
	}
	if sleep(ctx, answerLife) {
		t.discard(request)
	}
}

func (t *term) fulfil(ctx context.Context, p *poller, request state.Request) Outcome {
	if request.Environment != t.name {
		return t.outcome(request, "", nil, sharedID(t.id, t.name, request.Environment))
	}
	if err := t.ledger.Summary().CheckCluster(request.Cluster); err != nil {
		return t.outcome(request, "", nil, err)
	}
	if err := p.fetchNow(ctx); err != nil {
		return t.outcome(request, "", nil, err)
	}
	// The request's pass may be cut short or cover one release, so a pass over all follows it.
	defer func() {
		t.submitted.mu.Lock()
		defer t.submitted.mu.Unlock()
		if t.submitted.running && t.ctx.Err() == nil {
			_ = t.submitAll(t.submitted.env) // it has been submitted before
		}
	}()
	return t.perform(ctx, request, func() (*environment.Environment, error) {
		v, _ := p.latest.get()
		l := v.environments[t.name]
		if l.env != nil && l.env.ID != t.id {
			return nil, failure.New(failure.Config, "%w; run sync again", errIDChanged)
		}
		if l.env != nil {
			t.journal.setSchedule(l.env.DriftSchedule, time.Now())
		}
		return l.env, l.err
	})
}
