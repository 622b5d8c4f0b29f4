package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kedge/internal/forge"
	"kedge/internal/gitwrite"
	"kedge/internal/promote"
)

type changeResult struct {
	// Outcome is unchanged, dry-run, edited, committed, pushed or proposed.
	Outcome     string             `json:"outcome"`
	Summary     string             `json:"summary"`
	Releases    []promote.Moved    `json:"releases"`
	Files       []string           `json:"files"`
	Warnings    []string           `json:"warnings"`
	Branch      string             `json:"branch,omitempty"`
	Commit      string             `json:"commit,omitempty"`
	PullRequest *forge.PullRequest `json:"pullRequest,omitempty"`

	lines []string
}

func (f *changeFlags) newResult(plan *promote.Plan, written *gitwrite.Result) *changeResult {
	r := &changeResult{
		Outcome: "unchanged", Summary: plan.Summary, Releases: []promote.Moved{}, Files: []string{},
		Warnings: append(append([]string{}, plan.Warnings...), written.Notes...),
		Branch:   written.Branch, Commit: written.Commit, PullRequest: written.PullRequest,
	}
	change := plan.Change
	if change == nil {
		return r
	}
	r.Summary, r.Releases, r.Files = change.Subject, plan.Releases, slices.Sorted(maps.Keys(change.Files))
	var done string
	switch mode := f.mode(); {
	case f.dryRun:
		r.Outcome, done = "dry-run", "Dry run: nothing was changed. It would change:"
	case mode == gitwrite.Edit:
		r.Outcome, done = "edited", "Edited, for you to commit:"
	case mode == gitwrite.Commit:
		r.Outcome, done = "committed", fmt.Sprintf("Committed %.12s, not pushed yet:", r.Commit)
	case mode == gitwrite.Push:
		r.Outcome, done = "pushed", fmt.Sprintf("Pushed %.12s to %s:", r.Commit, r.Branch)
	case written.Updated:
		r.Outcome, done = "proposed", "Updated pull request "+r.PullRequest.URL
	default:
		r.Outcome, done = "proposed", "Opened pull request "+r.PullRequest.URL
	}
	r.lines = slices.Concat([]string{""}, change.Body, []string{"", done})
	for _, file := range r.Files {
		r.lines = append(r.lines, "  "+file)
	}
	return r
}

func (r *changeResult) text() string {
	return strings.Join(append([]string{r.Summary}, r.lines...), "\n") + "\n"
}
