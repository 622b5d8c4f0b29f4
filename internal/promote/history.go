package promote

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// step is the newest commit that changed a state.
type step struct {
	// commit is the one on the branch, and made the one that says why, which differs after a merge.
	commit, made gitsource.Commit
	before       *state
}

// lastStep passes over commits that changed only comments, or what is out of scope.
// It returns nil where the history has no earlier state.
func (p *Planner) lastStep(ctx context.Context, s *state, scope Scope) (*step, error) {
	watched := s.watched()
	for commit, err := range s.repo.Snapshot.Log(watched...) {
		if err != nil {
			return nil, err
		}
		if len(commit.Parents) == 0 {
			break
		}
		pulled := isPull(commit)
		if pulled {
			slices.Reverse(commit.Parents)
		}
		before, err := p.stateAt(ctx, s, commit.Parents[0], scope)
		if err != nil {
			return nil, err
		}
		if !before.exists() && (before.err == nil || errors.Is(before.err, environment.ErrMissing)) {
			break
		}
		// The search goes on along another line, or for other paths once files have moved or a pin has come.
		if before.equals(s) && (pulled || !slices.Equal(before.watched(), watched)) {
			return p.lastStep(ctx, before, scope)
		}
		if !before.exists() || before.equals(s) { // a broken environment.yaml held the release as it was
			continue
		}
		made, err := behindMerge(s, commit)
		return &step{commit: commit, made: made, before: before}, err
	}
	return nil, nil
}

// isPull reports whether a merge joins a branch with its own remote, as git pull
// does. Its second parent is then what was deployed, and the first was on a laptop.
func isPull(commit gitsource.Commit) bool {
	if len(commit.Parents) != 2 {
		return false
	}
	found := regexp.MustCompile(`^Merge (?:branch '(\S+)' of \S+|remote-tracking branch '[^/]+/(\S+)')(?: into (\S+))?$`).FindStringSubmatch(commit.Subject)
	if found == nil {
		return false
	}
	from, into := found[1]+found[2], found[3]
	return from == into || into == "" && (from == "main" || from == "master") // Git leaves out "into" for these
}

// restoredBy returns the earlier state that the step to s went back to, or nil if it is no rollback.
// Where only the trailer is left, or a rebase has replaced the commit named, that is the last state equal to s.
func (p *Planner) restoredBy(ctx context.Context, last *step, s *state, scope Scope) (*state, error) {
	var unknown error
	if commit := cmp.Or(restoredCommit(last.made, s.target), restoredCommit(last.commit, s.target)); commit != "" {
		restored, err := p.stateAt(ctx, s, commit, scope)
		if !errors.Is(err, gitsource.ErrUnknownCommit) {
			return restored, err
		}
		unknown = failure.New(failure.Source, "%s was last rolled back to %w", s.target, err).
			WithHint("name a commit with --to, or fetch more history if this clone is shallow")
	} else if !hasRollbackTrailer(last.made, s.target) && !hasRollbackTrailer(last.commit, s.target) {
		return nil, nil
	}
	for range maxSkipped {
		var err error
		if last, err = p.lastStep(ctx, last.before, scope); err != nil || last == nil {
			return nil, cmp.Or(err, unknown)
		}
		if last.before.equals(s) {
			return last.before, nil
		}
	}
	return nil, unknown
}

// behindMerge returns the merged branch's last commit for the release, or the commit itself if it is no merge.
func behindMerge(s *state, commit gitsource.Commit) (gitsource.Commit, error) {
	if len(commit.Parents) < 2 {
		return commit, nil
	}
	branch, err := s.repo.Snapshot.At(commit.Parents[1])
	if err != nil {
		return commit, err
	}
	for merged, err := range branch.Log(s.watched()...) {
		if err != nil {
			return commit, err
		}
		return behindMerge(s, merged)
	}
	return commit, nil
}
