package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitwrite"
)

// Pinning says which pins to set or remove.
type Pinning struct {
	Target environment.Target
	// Commit is the new pin. If it is empty, the releases that have no pin get the head.
	Commit string
	Remove bool
}

// Pin plans a change of pins.
func (p *Planner) Pin(ctx context.Context, repo environment.Repository, request Pinning) (*Plan, error) {
	target, commit := request.Target, request.Commit
	if request.Remove {
		return p.unpin(ctx, repo, target)
	}
	at, err := repo.Snapshot.At(cmp.Or(commit, "HEAD"))
	if err != nil {
		return nil, err
	}
	hash := at.Commit().Hash
	if earlier, err := repo.Snapshot.Contains(hash); err != nil || !earlier {
		return nil, cmp.Or[error](err, failure.New(failure.Source, "commit %s is not in this branch's history, so it can't be a pin", short(hash)))
	}
	plan, err := p.setPins(ctx, repo, target, func(current string) string {
		if current != "" && (commit == "" || sameCommit(current, hash)) {
			return current
		}
		return hash
	})
	if err != nil {
		return nil, err
	}
	plan.Summary = fmt.Sprintf("nothing to do: %s is pinned already", target)
	if commit == "" {
		plan.Summary += "; name a commit, such as HEAD, to move the pin"
	}
	if plan.Change != nil {
		plan.Change.Subject = fmt.Sprintf("Pin %s to %s", target, short(hash))
	}
	return plan, nil
}

func (p *Planner) unpin(ctx context.Context, repo environment.Repository, target environment.Target) (*Plan, error) {
	plan, err := p.setPins(ctx, repo, target, func(string) string { return "" })
	if err != nil {
		return nil, err
	}
	plan.Summary = fmt.Sprintf("nothing to do: %s is not pinned", target)
	if plan.Change != nil {
		plan.Change.Subject = fmt.Sprintf("Unpin %s", target)
	}
	return plan, nil
}

// setPins also serves a broken release, since its pin may be what broke it.
func (p *Planner) setPins(ctx context.Context, repo environment.Repository, target environment.Target, next func(current string) string) (*Plan, error) {
	loader := environment.NewLoader()
	env, err := load(loader, repo, target.Environment)
	if err != nil {
		return nil, err
	}
	releases, err := env.Select(target.Release)
	if err != nil {
		return nil, err
	}
	plan, files := &Plan{}, changes{}
	releases = slices.DeleteFunc(slices.Clone(releases), func(r *environment.Release) bool { return r.File != "" && next(r.Pin) == r.Pin })
	for _, r := range releases {
		if r.File == "" {
			return nil, r.Err
		}
		err = errors.Join(err, files.edit(repo.Snapshot, r.File, func(data []byte) ([]byte, error) { return setOrDelete(data, next(r.Pin), "pin") }))
	}
	if err = cmp.Or(err, files.checkPaths(repo.Snapshot)); err != nil || len(files) == 0 {
		return plan, err
	}
	if env, err = load(loader, files.over(repo), target.Environment); err != nil {
		return nil, err
	}
	var affected []*environment.Release
	for _, old := range releases {
		edited := env.folders[old.Folder]
		moves, shared := []Move{{What: "pin", From: short(old.Pin), To: short(edited[0].Pin)}}, edited.sharedChanges(old.Files)
		if len(shared) > 0 {
			moves = append(moves, withThePin(shared))
		}
		if len(shared) > 0 || edited.err() != nil {
			affected = append(affected, edited...)
		}
		plan.Releases = append(plan.Releases, Moved{Release: old.Folder, Moves: moves})
	}
	plan.Change = &gitwrite.Change{
		Files: files, Body: moveLines(target.Environment, plan.Releases),
		Trailers: []string{"Kedge-Pin: " + target.String()}, Topic: topic(repo, "pin", target.String()),
	}
	return plan, p.renderAll(ctx, affected)
}
