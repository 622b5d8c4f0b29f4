package promote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"kedge/internal/environment"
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
	return r, p.restorePin(ctx, r)
}

func (r *restoration) restoreFiles() error {
	head, old, dir := r.now.repo.Snapshot, r.then.repo.Snapshot, r.now.release().Dir
	names := map[string]bool{}
	if err := errors.Join(listFiles(head, dir, names), listFiles(old, dir, names)); err != nil {
		return err
	}
	delete(names, r.now.release().File)
	delete(names, r.then.release().File)
	isInput := r.inputs()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !isInput(name) {
			continue
		}
		current, currentErr := readIfAny(head, name)
		earlier, earlierErr := readIfAny(old, name)
		moves := fileMoves(strings.TrimPrefix(name, dir+"/"), current, earlier)
		switch {
		case currentErr != nil || earlierErr != nil:
			return errors.Join(currentErr, earlierErr)
		case len(moves) == 0 && (current == nil) == (earlier == nil):
		case !r.scope.Secrets && (r.isSecret(name, current) || r.isSecret(name, earlier)):
			r.kept = append(r.kept, name)
		default:
			r.files[name], r.moves = earlier, append(r.moves, moves...)
		}
	}
	return nil
}

func listFiles(files gitsource.Files, dir string, into map[string]bool) error {
	entries, err := files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		switch entry.Kind {
		case gitsource.Dir:
			err = errors.Join(err, listFiles(files, name, into))
		case gitsource.File:
			into[name] = true
		}
	}
	return err
}

// restoreReleaseFile leaves the settings, unless they are in scope or the file can't be parsed.
func (r *restoration) restoreReleaseFile() error {
	name := cmp.Or(r.now.release().File, r.then.release().File)
	if r.then.release().File == "" {
		return nil
	}
	current, currentErr := readIfAny(r.now.repo.Snapshot, name)
	earlier, earlierErr := readIfAny(r.then.repo.Snapshot, r.then.release().File)
	if currentErr != nil || earlierErr != nil || bytes.Equal(current, earlier) {
		return errors.Join(currentErr, earlierErr)
	}
	if _, err := yamledit.Compare(current, earlier); err != nil || current == nil {
		r.files[name], r.moves = earlier, append(r.moves, Move{What: path.Base(name)})
		return nil //nolint:nilerr // a file that can't be parsed is restored whole
	}
	err := r.files.edit(r.now.repo.Snapshot, name, func(data []byte) (_ []byte, err error) {
		if r.scope.Settings {
			return setOrDelete(earlier, r.now.release().Pin, "pin")
		}
		for _, key := range []string{"chart", "manifests", "values", "patches"} {
			if data, err = yamledit.Copy(data, earlier, key); err != nil {
				return nil, err
			}
		}
		return data, nil
	})
	if restored, changed := r.files[name]; changed {
		r.moves = append(fileMoves(path.Base(name), current, restored), r.moves...)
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
	dir := r.now.release().Dir
	return slices.DeleteFunc(r.then.differingFrom(r.now), func(name string) bool {
		data, _ := r.now.repo.Snapshot.ReadFile(name) // a folder is no secret
		return !environment.Within(path.Dir(dir), name) || environment.Within(dir, name) || r.isSecret(name, data)
	})
}
