package agent

import (
	"cmp"
	"context"
	"slices"
	gosync "sync"
	"sync/atomic"
	"time"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/state"
	"kedge/internal/sync"
	"kedge/internal/window"
)

// submitted is what a term has last handed to the engine.
type submitted struct {
	head atomic.Pointer[gitsource.Commit]
	// firstPass is closed when a pass over all releases has ended.
	firstPass chan struct{}
	once      gosync.Once

	mu       gosync.Mutex
	env      *environment.Environment
	calendar window.Calendar
	open     bool
	// passes counts submissions, and running is set until the latest has ended.
	passes  int
	running bool
	verdict verdict
	// abandon stops the wait for a pass that a newer one replaces.
	abandon context.CancelFunc
}

// pass is one submission.
type pass struct {
	*sync.Pass
	number int
	commit string
	whole  bool
	grants grants
}

// submit hands env to the engine, within what its windows and the commits' trailers allow.
// The request is empty unless somebody asked. The caller holds submitted.mu.
func (t *term) submit(env *environment.Environment, request state.Request) (*pass, error) {
	c := &t.submitted
	calendar, err := window.Parse(env.Windows)
	if err != nil {
		return nil, &failure.Error{Stage: failure.Config, Err: err}
	}
	head := env.Repository.Snapshot.Commit()
	c.env, c.calendar, c.open, c.running = env, calendar, calendar.Open(time.Now()), true
	c.passes++
	c.head.Store(&head)

	p := &pass{number: c.passes, commit: head.Hash, whole: request.Release == "", grants: t.readTrailers(env, c.open)}
	options := sync.Options{Only: request.Release, Force: request.Force, Retry: request.Environment != "", Confirmed: func(folder string) bool {
		return request.ConfirmDelete && (p.whole || folder == request.Release) || p.grants.confirms(folder)
	}}
	if !c.open {
		options.Held = func(folder string) bool { return !p.grants.passes(folder) }
	}
	p.Pass = t.engine.Submit(env, options)
	t.noteCommit(p)
	return p, nil
}

func (t *term) noteCommit(p *pass) {
	isNew := false
	t.ledger.Update(func(s *state.Summary) {
		if s.Source == "" || t.role == state.RoleAgent { // the agent finds its record by it
			s.Source = t.Origin
		}
		if isNew = t.only == "" && s.Commit != p.commit; isNew {
			s.Commit, s.Seen = p.commit, time.Now().UTC().Truncate(time.Millisecond)
		}
		if t.only == "" && p.grants.empty() {
			s.TrailersAfter = p.commit
		}
	})
	t.backlog.records.ring()
	if isNew {
		if t.progress == nil {
			t.log.Info("new commit", "commit", p.commit[:12], "subject", t.submitted.head.Load().Subject)
		}
		t.announceCommit(p.commit)
	}
}

// settle waits for a pass. Its error is the deletion brake's, or that of ctx.
func (t *term) settle(ctx context.Context, p *pass) ([]sync.Status, error) {
	statuses, err := p.Wait(ctx)
	if ctx.Err() != nil || t.ctx.Err() != nil {
		return statuses, cmp.Or(context.Cause(t.ctx), context.Cause(ctx))
	}
	c := &t.submitted
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.number != c.passes || !p.whole {
		return statuses, err
	}
	c.running = false
	t.setProblem(state.ProblemBrake, err)
	if err == nil && !p.grants.empty() && !slices.ContainsFunc(statuses, p.grants.stillNeeded) {
		t.ledger.Update(func(s *state.Summary) { s.TrailersAfter = p.commit })
	}
	// A folder that moved, or vanished while no agent ran, gets no new status.
	t.ledger.Retain(statuses)
	c.once.Do(func() {
		t.journal.touch()
		close(c.firstPass)
	})
	t.backlog.records.ring()
	t.postVerdict(judge(p.commit, statuses, err))
	return statuses, err
}
