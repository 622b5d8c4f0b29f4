package agent

import (
	"errors"
	"testing"

	"kedge/internal/failure"
	"kedge/internal/forge"
	"kedge/internal/sync"
)

func TestWhatCountsAsNews(t *testing.T) {
	failed := func(stage failure.Stage, commit, message string) sync.Status {
		return sync.Status{State: sync.Failed, Stage: stage, Commit: commit, Message: message}
	}
	for name, row := range map[string]struct {
		before, after sync.Status
		want          bool
	}{
		"a new revision":           {sync.Status{State: sync.Deployed, Revision: 1}, sync.Status{State: sync.Deployed, Revision: 2}, true},
		"drift":                    {sync.Status{State: sync.Deployed, Revision: 1}, sync.Status{State: sync.Deployed, Revision: 1, Drift: 1}, false},
		"a retry under way":        {failed(failure.API, "a", "refused"), sync.Status{State: sync.Syncing}, false},
		"another pod of the same":  {failed(failure.Readiness, "a", "pod web-xkq"), failed(failure.Readiness, "a", "pod web-zrm"), false},
		"a fix that fails too":     {failed(failure.Readiness, "a", "pod web-xkq"), failed(failure.Readiness, "b", "pod web-xkq"), true},
		"the same outage":          {failed(failure.Source, "a", "read :4711: reset"), failed(failure.Source, "b", "read :815: reset"), false},
		"another mistake":          {failed(failure.Values, "a", "invalid YAML"), failed(failure.Values, "b", "no such key"), true},
		"gone, and never deployed": {failed(failure.Values, "a", "invalid YAML"), sync.Status{State: sync.Removed}, false},
	} {
		if got := news(row.after) != "" && news(row.after) != news(row.before); got != row.want {
			t.Errorf("%s: news is %v", name, got)
		}
	}
}

func TestOnlyACommitThatIsAllThereSucceeds(t *testing.T) {
	for name, row := range map[string]struct {
		states []sync.State
		err    error
		want   forge.State
	}{
		"deployed and removed": {[]sync.State{sync.Deployed, sync.Removed}, nil, forge.Success},
		"held":                 {[]sync.State{sync.Deployed, sync.Held}, nil, forge.Pending},
		"suspended":            {[]sync.State{sync.Suspended}, nil, forge.Pending},
		"failed":               {[]sync.State{sync.Waiting, sync.Failed}, nil, forge.Failure},
		"stuck":                {[]sync.State{sync.Deployed}, errors.New("brake"), forge.Failure},
	} {
		var statuses []sync.Status
		for _, state := range row.states {
			statuses = append(statuses, sync.Status{State: state})
		}
		if got := judge("a", statuses, row.err); got.state != row.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
