package promote

import (
	"cmp"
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
		folders := undone(commit, j.To)
		named := slices.DeleteFunc(slices.Clone(open), func(v variants) bool { return !folders.Cover(v[0].Folder) })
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
	dir := after.Dir(env)
	old, _ := before.Snapshot.Stat(dir) // what is absent has no id and no entries
	next, _ := after.Snapshot.Stat(dir)
	if old.ID == next.ID {
		return nil
	}
	oldEntries, _ := before.Snapshot.ReadDir(dir)
	nextEntries, _ := after.Snapshot.ReadDir(dir)
	return slices.DeleteFunc(releases, func(v variants) bool { return idIn(oldEntries, v[0].Folder) == idIn(nextEntries, v[0].Folder) })
}

func idIn(entries []gitsource.Entry, name string) string {
	if i, found := slices.BinarySearchFunc(entries, name, func(e gitsource.Entry, name string) int { return cmp.Compare(e.Name, name) }); found {
		return entries[i].ID
	}
	return ""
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
