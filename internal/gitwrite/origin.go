package gitwrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

var errNoRemote = errors.New("the repository has no remote to push to")

// origin is the branches of a folder's remote.
type origin struct {
	folder *folder
	name   string
}

// origin picks the branch's own remote, else the one named origin, else the only one.
func (f *folder) origin(ctx context.Context) (*origin, error) {
	if f.source.Branch() == "" {
		return nil, failure.New(failure.Source, "HEAD is on no branch").WithHint("name the branch with --branch")
	}
	listed, err := f.run(ctx, nil, "remote")
	if err != nil {
		return nil, err
	}
	name, err := f.run(ctx, nil, "config", "--default=", "branch."+f.source.Branch()+".remote")
	if err != nil {
		return nil, err
	}
	switch remotes := strings.Fields(listed); {
	case slices.Contains(remotes, cmp.Or(name, "origin")):
		return &origin{folder: f, name: cmp.Or(name, "origin")}, nil
	case len(remotes) == 1:
		return &origin{folder: f, name: remotes[0]}, nil
	default:
		return nil, (&failure.Error{Stage: failure.Source, Err: errNoRemote}).WithHint("git remote add origin URL")
	}
}

// url is the address as configured, before insteadOf turns it into a mirror's or an alias's.
func (o *origin) url(ctx context.Context) (string, error) {
	configured, err := o.folder.run(ctx, nil, "config", "remote."+o.name+".url")
	if err != nil || strings.Contains(configured, "://") || strings.Contains(configured, "@") {
		return configured, err
	}
	return o.folder.run(ctx, nil, "remote", "get-url", o.name)
}

func (o *origin) head(ctx context.Context, branch string) (*gitsource.Snapshot, error) {
	tracking := "refs/remotes/" + o.name + "/" + branch
	_, err := o.folder.run(ctx, nil, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
		o.name, "+refs/heads/"+branch+":"+tracking)
	if err == nil {
		return o.folder.current.At(tracking)
	}
	if listed, listErr := o.folder.run(ctx, nil, "ls-remote", o.name, "refs/heads/"+branch); listErr == nil && listed == "" {
		return nil, nil
	}
	return nil, err
}

func (o *origin) advance(ctx context.Context, branch string, _ *gitsource.Snapshot, d *draft) error {
	if err := o.folder.store(ctx, d); err != nil {
		return err
	}
	_, err := o.folder.run(ctx, nil, "push", "--quiet", "--no-follow-tags", o.name, d.last+":refs/heads/"+branch)
	return refused(err)
}

// catchUp brings the folder's branch to what was pushed, where that disturbs nothing, and else says why not.
func (o *origin) catchUp(ctx context.Context, result *Result) []string {
	branch := o.folder.source.Branch()
	if pushed, err := result.Base.Contains(hashOf(o.folder.current)); err == nil && !pushed {
		return []string{fmt.Sprintf("your %s has commits that %s hasn't; they played no part and were not pushed", branch, o.name)}
	}
	switch {
	case result.Change == nil:
		return o.folder.uncommittedNote(ctx)
	case result.Commit == "" || result.PullRequest != nil:
		return nil
	}
	if err := o.folder.fastForward(ctx, branch, result.Commit); err != nil {
		return []string{fmt.Sprintf("your %s stays behind %s until you pull: %v", branch, o.name, err)}
	}
	return nil
}
