// Package gitwrite turns a change of files into a commit, a push or a pull
// request. It never forces: when someone else pushes first, the change is worked
// out again from the new head. In a folder it goes through the git program, and
// so has the user's credentials and hooks for pushing; for a URL it needs none.
package gitwrite

import (
	"context"
	"errors"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/forge"
	"kedge/internal/gitsource"
)

// Mode says how far a change goes.
type Mode int

// The modes. The first two need a folder.
const (
	Edit    Mode = iota // write the files, for the user to commit
	Commit              // commit to the folder's branch
	Push                // commit to the remote's branch
	Propose             // open or update a pull request against the remote's branch
)

// Change is the content of one commit.
type Change struct {
	Files   map[string][]byte // from the repository's root; nil deletes
	Subject string
	Body    []string // lines
	// Trailers are "Key: value" lines. One must start with Kedge-, by which kedge knows its own commits.
	Trailers []string
	// Topic is the same for changes that share a pull request. It must be fit for a branch's name.
	Topic string
	// Once keeps the topic's pull request from being updated, or opened again after it was closed.
	Once bool
}

// Message is the commit's message.
func (c *Change) Message() string {
	paragraphs := []string{c.Subject}
	for _, lines := range [][]string{c.Body, c.Trailers} {
		if len(lines) > 0 {
			paragraphs = append(paragraphs, strings.Join(lines, "\n"))
		}
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

// Plan works out the change to make on top of head, or nil for none. It is called again whenever head has moved.
type Plan func(ctx context.Context, head *gitsource.Snapshot) (*Change, error)

// Result is what became of a change.
type Result struct {
	Change      *Change // nil if there was nothing to do
	Base        *gitsource.Snapshot
	Commit      string // empty if none was made
	Branch      string
	PullRequest *forge.PullRequest
	Updated     bool     // the pull request existed before
	Notes       []string // what the user should know about the folder
}

// Writer writes to the branch that its Source follows.
type Writer struct {
	Source *gitsource.Source
	// Author makes the commits. Without one the git program does, as the user, signing if it is set up to.
	Author *Author
	// Forge returns the client for a remote's URL. Only Propose needs it.
	Forge func(url string) (*forge.Client, error)
	// DryRun stops after the plan.
	DryRun bool
}

// place is where branches live.
type place interface {
	// head returns the newest commit of a branch, or nil if there is no such branch.
	head(ctx context.Context, branch string) (*gitsource.Snapshot, error)
	// advance moves a branch from old, or from nothing, to the draft's last commit, which descends from old.
	advance(ctx context.Context, branch string, old *gitsource.Snapshot, d *draft) error
}

// host is a place that others fetch from.
type host interface {
	place
	url(ctx context.Context) (string, error)
}

// Write makes the planned change.
func (w *Writer) Write(ctx context.Context, mode Mode, plan Plan) (*Result, error) {
	current, err := w.Source.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	local := &folder{dir: w.Source.Folder(), source: w.Source, current: current}
	switch {
	case w.DryRun && mode < Push:
		change, err := plan(ctx, current)
		return &Result{Change: change, Base: current, Branch: w.Source.Branch()}, err
	case local.dir == "" && mode < Push:
		return nil, failure.New(failure.Source, "--repo is a URL, so a change has nowhere to stay").WithHint("add --push, --pr or --dry-run")
	case local.dir == "":
		return w.publish(ctx, mode, &server{source: w.Source, asUser: w.Author == nil}, current, plan)
	case mode == Edit:
		return local.edit(ctx, plan)
	case mode == Commit:
		result, err := w.commit(ctx, local, current, plan)
		if err == nil && result.Change == nil {
			result.Notes = local.uncommittedNote(ctx)
		}
		return result, err
	}
	origin, err := local.origin(ctx)
	if errors.Is(err, errNoRemote) && mode == Push && w.Source.WorkTree() == "" {
		return w.commit(ctx, local, current, plan) // a bare repository is what others push to
	}
	if err != nil {
		return nil, err
	}
	return w.publishFrom(ctx, mode, origin, plan)
}

// publishFrom builds on the remote's head and not the folder's, so that no commit of the user's is pushed along.
func (w *Writer) publishFrom(ctx context.Context, mode Mode, o *origin, plan Plan) (*Result, error) {
	branch := w.Source.Branch()
	head, err := o.head(ctx, branch)
	if err != nil {
		return nil, err
	}
	if head == nil {
		return nil, failure.New(failure.Source, "%s has no branch %s", o.name, branch).
			WithHint("push the branch first, or name another with --branch")
	}
	result, err := w.publish(ctx, mode, o, head, plan)
	if err != nil {
		return nil, err
	}
	result.Notes = o.catchUp(ctx, result)
	return result, nil
}

func (w *Writer) publish(ctx context.Context, mode Mode, to host, head *gitsource.Snapshot, plan Plan) (*Result, error) {
	if mode == Push || w.DryRun {
		return w.commit(ctx, to, head, plan)
	}
	return w.propose(ctx, to, head, plan)
}

func (w *Writer) commit(ctx context.Context, to place, head *gitsource.Snapshot, plan Plan) (*Result, error) {
	result := &Result{Branch: w.Source.Branch()}
	var err error
	result.Commit, err = w.land(ctx, to, result.Branch, head, func(head *gitsource.Snapshot, d *draft) (err error) {
		result.Base = head
		if result.Change, err = plan(ctx, head); err != nil || result.Change == nil || w.DryRun {
			return err
		}
		return d.commit(ctx, head.With(result.Change.Files), result.Change.Message(), head)
	})
	return result, err
}

func hashOf(s *gitsource.Snapshot) string {
	if s == nil {
		return ""
	}
	return s.Commit().Hash
}
