package sync

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/revision"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func byHelm(number int, status revision.Status, owner string) revision.Revision {
	return revision.Revision{Number: number, Status: status, Owner: owner, UID: types.UID(fmt.Sprint(number)), Modified: now.Add(-time.Minute)}
}

func byKedge(number int, status revision.Status, digest string, progress revision.Progress) revision.Revision {
	r := byHelm(number, status, "prod")
	r.Record = revision.Record{Format: revision.Format, InputDigest: digest, Progress: progress}
	return r
}

func TestDecide(t *testing.T) {
	type history = revision.History
	good := byKedge(1, revision.Deployed, "old", revision.Progress{Applied: true})
	current := byKedge(1, revision.Deployed, "git", revision.Progress{Applied: true})
	failed := func(progress revision.Progress) history {
		progress.Cause = "it failed"
		return history{good, byKedge(2, revision.Failed, "git", progress)}
	}
	hookFailed, timedOut := failed(revision.Progress{Stage: failure.Hook}), failed(revision.Progress{Applied: true, Retry: revision.RetryWhenReady})
	restored := history{good, byKedge(3, revision.Deployed, "old", revision.Progress{Applied: true, Restores: 1, Rejected: &revision.Rejection{InputDigest: "git"}})}
	pending := history{good, byKedge(2, revision.PendingUpgrade, "git", revision.Progress{})}
	removing := func(cause string) history {
		return history{byKedge(1, revision.Uninstalling, "git", revision.Progress{Operation: revision.Delete, Cause: cause})}
	}
	upgradedByHand := history{current, byHelm(2, revision.Deployed, "prod")}
	disowned, newer := current, current
	disowned.Disowned, disowned.Owner, newer.Format = true, "", revision.Format+1

	unreadable := func(s *situation) { s.digest, s.mayChange = "", false }
	held := func(s *situation) { s.mayChange = false }
	removed := func(s *situation) { s.presence, s.digest = absent, "" }
	restoring := func(s *situation) { s.settings.OnFailure = environment.Restore }
	forced := func(s *situation) { s.force = true }

	for name, row := range map[string]struct {
		history history
		change  func(*situation)
		want    action
	}{
		"new release":                          {nil, nil, deploy},
		"same inputs":                          {history{current}, nil, rest},
		"new inputs":                           {history{good}, nil, deploy},
		"forced":                               {history{current}, forced, deploy},
		"new inputs held back":                 {history{good}, held, rest},
		"unreadable inputs":                    {history{good}, unreadable, rest},
		"suspended":                            {history{good}, func(s *situation) { s.suspended = true }, rest},
		"crashed halfway":                      {pending, nil, resume},
		"crashed halfway, and Git is away":     {pending, func(s *situation) { s.presence, s.digest = unheardOf, "" }, resume},
		"crashed halfway, and Git moved on":    {pending, func(s *situation) { s.digest = "newer" }, deploy},
		"failed hook":                          {hookFailed, nil, rest},
		"failed hook, forced":                  {hookFailed, forced, deploy},
		"failed hook, with restore":            {hookFailed, restoring, restore},
		"failed install, with restore":         {hookFailed[1:], restoring, rest},
		"failed restore":                       {failed(revision.Progress{Restores: 1}), restoring, rest},
		"failure that may pass":                {failed(revision.Progress{Retry: revision.RetryLater}), nil, resume},
		"failure that may pass, too soon":      {failed(revision.Progress{Retry: revision.RetryLater}), func(s *situation) { s.delayed = true }, rest},
		"timed out":                            {timedOut, nil, rest},
		"timed out, ready by now":              {timedOut, func(s *situation) { s.ready = true }, resume},
		"restored, Git still bad":              {restored, nil, rest},
		"restored, Git reverted":               {restored, func(s *situation) { s.digest = "old" }, rest},
		"restored, Git mended":                 {restored, func(s *situation) { s.digest = "newer" }, deploy},
		"helm upgrade under way":               {history{current, byHelm(2, revision.PendingUpgrade, "prod")}, nil, standBy},
		"helm upgrade died":                    {history{current, byHelm(2, revision.PendingUpgrade, "prod")}, func(s *situation) { s.now = now.Add(time.Hour) }, reinstate},
		"helm upgrade":                         {upgradedByHand, nil, reinstate},
		"helm upgrade in report mode":          {upgradedByHand, func(s *situation) { s.settings.Drift.Mode = environment.DriftReport }, rest},
		"helm uninstall":                       {nil, func(s *situation) { s.own = current }, reinstate},
		"helm uninstall of a failed install":   {nil, func(s *situation) { s.own = hookFailed[1] }, deploy},
		"Helm's own release, stuck":            {history{byHelm(1, revision.PendingUpgrade, "")}, nil, deploy},
		"another id's":                         {history{byHelm(1, revision.Deployed, "other")}, nil, standBy},
		"disowned":                             {history{disowned}, forced, standBy},
		"newer format":                         {history{newer}, nil, standBy},
		"folder removed":                       {history{current}, removed, uninstall},
		"folder removed, braked":               {history{current}, func(s *situation) { removed(s); held(s) }, rest},
		"folder removed, never kedge's":        {history{byHelm(1, revision.Deployed, "")}, removed, forget},
		"folder removed, disowned":             {history{disowned}, removed, forget},
		"uninstall cut short, and Git is away": {removing(""), func(s *situation) { s.presence = unheardOf }, uninstall},
		"delete hook failed":                   {removing("it failed"), removed, standBy},
		"folder back during the uninstall":     {removing(""), nil, deploy},
	} {
		s := &situation{
			id: "prod", history: row.history, own: row.history.LatestByKedge(), presence: present, digest: "git", mayChange: true, now: now,
			settings: revision.Settings{Timeout: 5 * time.Minute, Wait: true, OnFailure: environment.Hold, Drift: environment.Drift{Mode: environment.DriftRevert}},
		}
		if row.change != nil {
			row.change(s)
		}
		if got := decide(s); got != row.want {
			t.Errorf("%s: got action %d, want %d", name, got, row.want)
		}
	}
}
