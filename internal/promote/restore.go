package promote

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/yamledit"
)

// restoration is the change that gives a release an earlier state.
type restoration struct {
	now, then *state
	scope     Scope
	files     changes
	moves     []Move
	// kept are the sops files that have changed since, and stay.
	kept []string
	// pinned is set if shared files had changed, and a new pin undoes that.
	pinned bool
	result *state
}

// restore writes only in the release's own folder.
func (p *Planner) restore(ctx context.Context, now, then *state, scope Scope) (*restoration, error) {
	r := &restoration{now: now, then: then, scope: scope, files: changes{}}
	if err := errors.Join(r.restoreFiles(), r.restoreReleaseFile()); err != nil {
		return nil, err
	}
	var err error
	if r.result, err = p.stateOf(ctx, r.files.over(now.repo), now.target, scope); err != nil || !r.result.exists() {
		return r, err
	}
	if err := p.restorePin(ctx, r); err != nil {
		return nil, err
	}
	// A pin can't show base/ under the folder's present name at a commit that has it under another.
	if now.target != then.target && then.err == nil && !r.result.equals(then) {
		return nil, failure.New(failure.Config, "%s was %s at commit %s, and what differs since is not all in its folder", now.target, then.target, short(then.commit())).
			WithHint("undo the change with git revert, or name a commit after the move with --to")
	}
	return r, nil
}

func (r *restoration) restoreFiles() error {
	head, old, dir, oldDir := r.now.repo.Snapshot, r.then.repo.Snapshot, r.now.release().Dir, r.then.release().Dir
	names := map[string]bool{}
	if err := errors.Join(listFiles(head, dir, "", names), listFiles(old, oldDir, "", names)); err != nil {
		return err
	}
	delete(names, path.Base(r.now.release().File))
	delete(names, path.Base(r.then.release().File))
	isInput := r.inputs()
	for _, relative := range slices.Sorted(maps.Keys(names)) {
		name, oldName := path.Join(dir, relative), path.Join(oldDir, relative)
		if !isInput(name) && !isInput(oldName) {
			continue
		}
		current, currentErr := readIfAny(head, name)
		earlier, earlierErr := readIfAny(old, oldName)
		moves := fileMoves(relative, current, earlier)
		switch {
		case currentErr != nil || earlierErr != nil:
			return errors.Join(currentErr, earlierErr)
		case len(moves) == 0 && (current == nil) == (earlier == nil):
		case !r.scope.Secrets && (r.isSecret(name, current) || r.isSecret(oldName, earlier)):
			r.kept = append(r.kept, name)
		default:
			r.files[name], r.moves = earlier, append(r.moves, moves...)
		}
	}
	return nil
}

// listFiles adds the files below a part of dir, by their paths from dir.
func listFiles(files gitsource.Files, dir, part string, into map[string]bool) error {
	entries, err := files.ReadDir(path.Join(dir, part))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(part, entry.Name)
		switch entry.Kind {
		case gitsource.Dir:
			err = errors.Join(err, listFiles(files, dir, name, into))
		case gitsource.File:
			into[name] = true
		}
	}
	return err
}

// restorePin makes the release read shared files as it did then. One that was pinned
// gets that pin again; one that wasn't is pinned only if nothing else undoes the change.
func (p *Planner) restorePin(ctx context.Context, r *restoration) error {
	current, earlier := r.now.release().Pin, r.then.release().Pin
	pin, always := cmp.Or(earlier, r.then.commit()), current != "" && earlier != ""
	if sameCommit(current, pin) || !always && r.result.equals(r.then) {
		return nil
	}
	files := maps.Clone(r.files)
	err := files.edit(r.now.repo.Snapshot, r.result.release().File, func(data []byte) ([]byte, error) { return yamledit.SetText(data, pin, "pin") })
	if err != nil {
		return err
	}
	result, err := p.stateOf(ctx, files.over(r.now.repo), r.now.target, r.scope)
	if err != nil || !always && (result.equals(r.result) || result.err != nil) {
		return err
	}
	r.files, r.result, r.pinned = files, result, !always
	r.moves = append(r.moves, Move{What: "pin", From: short(current), To: short(pin)})
	if shared := r.shared(); len(shared) > 0 {
		r.moves = append(r.moves, withThePin(shared))
	}
	return nil
}

// shared lists the files outside the environment that the release will see as they were.
func (r *restoration) shared() []string {
	return r.result.releases.sharedChanges(r.now.release().Files, r.result.reads...)
}

// beyondReach lists the files of the environment that have changed and that other
// releases read too. No pin covers them, and restoring them would change those releases.
func (r *restoration) beyondReach() []string {
	dir := r.then.release().Dir
	return slices.DeleteFunc(r.then.differingFrom(r.now), func(name string) bool {
		data, _ := r.now.repo.Snapshot.ReadFile(name) // a folder is no secret
		return !environment.Within(path.Dir(dir), name) || environment.Within(dir, name) || r.isSecret(name, data)
	})
}
