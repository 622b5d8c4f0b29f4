package agent

import (
	"errors"
	"fmt"
	"path"

	"kedge/internal/forge"
	"kedge/internal/state"
	"kedge/internal/sync"
)

// verdict is how a commit fares in an environment, for its status on the forge.
type verdict struct {
	commit string
	state  forge.State
	text   string
}

// judge takes masked statuses and the error, if any, that stopped the environment as a whole.
func judge(commit string, statuses []sync.Status, err error) verdict {
	if err != nil {
		return verdict{commit, forge.Failure, err.Error()}
	}
	var failed, open []sync.Status
	deployed := 0
	for _, s := range statuses {
		switch {
		case s.State == sync.Failed:
			failed = append(failed, s)
		case s.State == sync.Deployed:
			deployed++
		case !isDone(s):
			open = append(open, s)
		}
	}
	switch {
	case len(failed) > 0:
		return verdict{commit, forge.Failure, fmt.Sprintf("%d failed; %s: %s", len(failed), failed[0].Release, failed[0].Message)}
	case len(open) > 0:
		return verdict{commit, forge.Pending, fmt.Sprintf("%d not synced; %s is %s", len(open), open[0].Release, open[0].State)}
	default:
		return verdict{commit, forge.Success, fmt.Sprintf("%d deployed", deployed)}
	}
}

// announceCommit marks a new commit as pending. The caller holds submitted.mu.
func (t *term) announceCommit(commit string) {
	if last := t.submitted.verdict; last.state == forge.Pending && last.commit != commit {
		t.sendVerdict(verdict{last.commit, forge.Pending, fmt.Sprintf("superseded by %.7s", commit)})
	}
	t.postVerdict(verdict{commit, forge.Pending, "syncing"})
}

// postVerdict sends a verdict that differs from the last. The caller holds submitted.mu.
func (t *term) postVerdict(v verdict) {
	if last := t.submitted.verdict; v.commit != last.commit || v.state != last.state || v.state == forge.Pending && v.text != last.text {
		t.submitted.verdict = v
		t.sendVerdict(v)
	}
}

func (t *term) sendVerdict(v verdict) {
	if t.outlets.forge != nil {
		t.outlets.commitStatus(v.commit, forge.Status{State: v.state, Name: path.Join("kedge", t.name, t.Cluster), Description: t.Inputs.Masker.Text(v.text)})
	}
}

// reviseVerdict follows what changes after a pass has ended, such as a late recovery.
func (t *term) reviseVerdict() {
	if t.outlets.forge == nil {
		return
	}
	c := &t.submitted
	c.mu.Lock()
	defer c.mu.Unlock()
	head := c.head.Load()
	if c.running || head == nil || head.Hash != c.verdict.commit {
		return
	}
	var err error
	if cause := t.ledger.Summary().Problems[state.ProblemBrake]; cause != "" {
		err = errors.New(cause)
	}
	t.postVerdict(judge(head.Hash, t.engine.Statuses(), err))
}
