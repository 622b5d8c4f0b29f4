package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"kedge/internal/environment"
	"kedge/internal/state"
)

// serve follows Git and the windows, answers requests and makes reports, until the term ends.
func (t *term) serve(p *poller) {
	t.tasks.Go(t.keepReporting)
	t.tasks.Go(func() { t.answerRequests(p) })
	for t.ctx.Err() == nil {
		_, changed := p.latest.get()
		edge := t.catchUp(p)
		select {
		case <-changed:
		case <-at(edge):
		case <-t.ctx.Done():
		}
	}
}

// catchUp submits a new commit, or the last one again if a window has opened or closed.
// It returns when that may next happen.
func (t *term) catchUp(p *poller) time.Time {
	c := &t.submitted
	c.mu.Lock()
	defer c.mu.Unlock()
	v, _ := p.latest.get()
	if v.began.IsZero() {
		return time.Time{}
	}
	if v.failures != 1 { // one failed fetch is no news yet
		t.setProblem(state.ProblemFetch, v.err)
	}
	l, now := v.environments[t.name], time.Now()
	env, err := cmp.Or(l.env, c.env), l.err
	if env != nil && env.ID == t.id && (env != c.env || c.open != c.calendar.Open(now)) {
		err = errors.Join(err, t.submitAll(env))
	}
	if v.snapshot != nil {
		t.setProblem(state.ProblemConfig, err)
	}
	if err != nil {
		t.postVerdict(judge(v.snapshot.Commit().Hash, nil, t.Inputs.Masker.Error(err)))
	}
	return c.calendar.NextEdge(now)
}

// submitAll submits env and settles the pass in the background. The caller holds submitted.mu.
func (t *term) submitAll(env *environment.Environment) error {
	p, err := t.submit(env, state.Request{})
	if err != nil {
		return err
	}
	t.journal.setSchedule(env.DriftSchedule, time.Now())
	ctx, cancel := context.WithCancel(t.ctx)
	if t.submitted.abandon != nil {
		t.submitted.abandon()
	}
	t.submitted.abandon = cancel
	t.tasks.Go(func() { _, _ = t.settle(ctx, p) }) // it records the outcome
	return nil
}
