package agent

import (
	"cmp"
	"context"
	"fmt"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitwrite"
	"kedge/internal/inputs"
	"kedge/internal/notify"
	"kedge/internal/promote"
	"kedge/internal/sync"
)

// reverter does the Git half of onFailure: revert, for one release at a time.
// It keeps no record: the engine tells each term again, and Git shows what is done.
type reverter struct {
	planner *promote.Planner
	writer  *gitwrite.Writer
	queue   *notify.Queue
	// pushed makes the agent fetch.
	pushed func()
}

func newReverter(s *shared, writer *gitwrite.Writer, pushed func()) *reverter {
	complain := (&complaints{log: s.Log}).about("cannot commit a revert yet, so acting as onFailure: restore for now")
	return &reverter{
		planner: &promote.Planner{Inputs: &inputs.Resolver{Charts: s.Inputs.Charts, Renderer: s.Inputs.Renderer}},
		writer:  writer, pushed: pushed,
		queue: notify.NewQueue(func(err error, _ bool) { complain(err) }),
	}
}

// restored is the engine's OnRestored.
func (t *term) restored(s sync.Status) {
	if t.reverter == nil {
		t.log.Warn("only the agent commits a revert; acting as onFailure: restore", "release", t.name+"/"+s.Release)
		return
	}
	t.reverter.queue.Add(func(context.Context) error { return t.revert(s) })
}

// revert returns only an error that is worth another try.
func (t *term) revert(s sync.Status) error {
	target := environment.Target{Environment: t.name, Release: s.Release}
	plan, written, err := t.reverter.planner.Revert(t.ctx, t.reverter.writer,
		promote.Failure{Root: t.Root, Target: target, Bad: s.Commit, Good: s.GoodCommit, Stage: string(s.Stage)})
	log := t.log.With("release", target.String())
	change := notify.Change{Release: s.Release, State: "reverted", Revision: s.Revision, Commit: s.Commit}
	switch {
	case t.ctx.Err() != nil:
		return nil
	case failure.IsTemporary(err):
		return err
	case err != nil:
		change.State, change.Warning = "restored", true
		change.Message = "cannot commit the revert, so acting as onFailure: restore: " + t.Inputs.Masker.Text(err.Error())
		change.Hint = cmp.Or(failure.All(err)[0].Hint, "kedge rollback "+target.String())
		log.Warn(change.Message, "hint", change.Hint)
	case plan.Change == nil:
		log.Info("not reverting", "reason", plan.Summary)
		return nil
	case written.Updated:
		log.Info("not reverting", "reason", "the revert has a pull request already", "url", written.PullRequest.URL)
		return nil
	case written.PullRequest != nil:
		change.State, change.Warning = "proposed", true
		change.Message = "the branch takes no push, so the revert waits in " + written.PullRequest.URL
		log.Warn("proposed a revert", "url", written.PullRequest.URL, "notes", plan.Warnings)
	default:
		change.Message = fmt.Sprintf("pushed %.12s: %s", written.Commit, plan.Change.Subject)
		log.Info("reverted", "commit", written.Commit[:12], "notes", plan.Warnings)
		t.reverter.pushed()
	}
	t.tell(change, revisionSecret(s))
	return nil
}
