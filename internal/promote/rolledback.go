package promote

import (
	"context"
	"errors"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/trailer"
)

func (j *promotion) searchRollbacks() ([]gitsource.Commit, error) {
	if j.Force {
		return nil, nil
	}
	return j.repo.Snapshot.Search(trailer.Rollback, rollbackSubject+j.To+"/", gitRevert)
}

// refuseRolledBack fails for each release whose promoted inputs are ones that a rollback took out of the target.
func (j *promotion) refuseRolledBack(ctx context.Context, promoted []variants) error {
	commits, err := j.rollbacks()
	if err != nil {
		return err
	}
	open := slices.Clone(promoted)
	var errs []error
	for _, commit := range commits {
		named := slices.DeleteFunc(slices.Clone(open), func(v variants) bool { return !undoes(commit, v[0].Target()) })
		if len(named) == 0 {
			continue
		}
		before, after, err := j.around(commit)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for _, release := range changedBetween(before, after, j.To, named) {
			if release.err() == nil && tookOut(before, after, release) {
				open = slices.DeleteFunc(open, func(v variants) bool { return v[0] == release[0] })
				errs = append(errs, failure.New(failure.Config, "%s: these very inputs were rolled back by commit %s on %s",
					release[0].Target(), short(commit.Hash), commit.Time.Format("2006-01-02")).
					WithHint("mend them in %s first, name the other releases to leave this one out, or add --force", j.From))
			}
		}
	}
	return errors.Join(errs...)
}

// around returns the repository before and after a commit.
func (j *promotion) around(commit gitsource.Commit) (before, after environment.Repository, err error) {
	after.Root = j.repo.Root
	if after.Snapshot, err = j.repo.Snapshot.At(commit.Hash); err != nil {
		return before, after, err
	}
	before = after
	if parent, err := j.repo.Snapshot.At(commit.Hash + "^"); !errors.Is(err, gitsource.ErrUnknownCommit) {
		before.Snapshot = parent
		return before, after, err
	}
	return before, after, nil
}

// changedBetween keeps those of the releases whose folders differ between two commits.
func changedBetween(before, after environment.Repository, env string, releases []variants) []variants {
	same := func(dir string) bool {
		old, _ := before.Snapshot.Stat(dir) // what is absent has no id
		next, _ := after.Snapshot.Stat(dir)
		return old.ID == next.ID
	}
	if same(before.Dir(env)) {
		return nil
	}
	return slices.DeleteFunc(releases, func(v variants) bool { return same(v[0].Dir) })
}

// tookOut reports whether the release had the promoted inputs before a commit, and others after it.
func tookOut(before, after environment.Repository, promoted variants) bool {
	has := func(repo environment.Repository) bool {
		releases, _ := environment.LoadRelease(repo, promoted[0].Target()) // what didn't load then was never deployed
		if len(releases) == 0 || releases[0].Err != nil {
			return false
		}
		moves, err := versionMoves(releases[0], promoted[0])
		return err == nil && len(moves) == 0 && (promoted[0].Pin == "" || len(promoted.sharedChanges(releases[0].Files)) == 0)
	}
	return has(before) && !has(after)
}
