package gitwrite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/forge"
	"kedge/internal/gitsource"
	"kedge/internal/markdown"
)

func (w *Writer) propose(ctx context.Context, to host, base *gitsource.Snapshot, plan Plan) (*Result, error) {
	change, err := plan(ctx, base)
	if err != nil || change == nil {
		return &Result{Base: base}, err
	}
	url, err := to.url(ctx)
	if err != nil {
		return nil, err
	}
	client, err := w.Forge(url)
	if err != nil {
		return nil, err
	}
	proposal := describe(change, w.Source.Branch(), base)
	pull, err := client.FindOpen(ctx, proposal.Topic, proposal.Base)
	if err == nil && pull == nil && change.Once {
		pull, err = client.FindClosed(ctx, proposal.Topic, proposal.Base)
	}
	if err != nil {
		return nil, err
	}
	if pull != nil {
		proposal.Branch = pull.Branch
	}
	result := &Result{Change: change, Base: base, Branch: proposal.Branch, PullRequest: pull, Updated: pull != nil}
	if pull != nil && change.Once {
		return result, nil
	}
	if result.Commit, err = w.pushProposal(ctx, to, proposal.Branch, base, change); err != nil {
		return nil, err
	}
	if pull != nil {
		return result, client.Update(ctx, pull.Number, proposal)
	}
	if result.PullRequest, err = client.Create(ctx, proposal); err != nil {
		// A forge takes one pull request for a branch, so someone may have been faster.
		if pull, _ := client.FindOpen(ctx, proposal.Topic, proposal.Base); pull != nil {
			result.PullRequest, result.Updated = pull, true
			return result, nil
		}
		return nil, fmt.Errorf("branch %s is pushed, but %w", proposal.Branch, err)
	}
	return result, nil
}

func describe(change *Change, branch string, base *gitsource.Snapshot) forge.Proposal {
	// A branch that a squash merge left behind is never built on, since the base has moved.
	suffix := hashOf(base)[:8]
	if change.Once {
		suffix = "once"
	}
	return forge.Proposal{
		Topic: change.Topic, Branch: change.Topic + "/" + suffix, Base: branch, Title: change.Subject,
		Body: markdown.Fence("", strings.Join(change.Body, "\n")) + "\n" + strings.Join(change.Trailers, "\n") + "\n",
	}
}

func (w *Writer) pushProposal(ctx context.Context, to place, branch string, base *gitsource.Snapshot, change *Change) (string, error) {
	old, err := to.head(ctx, branch)
	if err != nil {
		return "", err
	}
	return w.land(ctx, to, branch, old, func(old *gitsource.Snapshot, d *draft) error {
		switch {
		case old == nil:
			return d.commit(ctx, base.With(change.Files), change.Message(), base)
		case change.Once:
			return nil
		default:
			return d.supersede(ctx, old, base, change)
		}
	})
}

// supersede updates a pull request's branch without rewriting it: it withdraws the
// earlier change, merges the base and commits the new one. Merging, squashing and
// rebasing that all give the same files.
func (d *draft) supersede(ctx context.Context, old, base *gitsource.Snapshot, change *Change) error {
	oldBase, err := baseOf(old, base)
	if err != nil {
		return err
	}
	if same, err := sameFiles(old, oldBase.With(change.Files)); same || err != nil {
		return err
	}
	if err := d.commit(ctx, oldBase, "Withdraw the earlier proposal\n\nKedge-Withdraw: "+hashOf(old)+"\n", old); err != nil {
		return err
	}
	if hashOf(oldBase) != hashOf(base) {
		if err := d.commit(ctx, base, fmt.Sprintf("Merge commit %.12s\n", hashOf(base)), base); err != nil {
			return err
		}
	}
	return d.commit(ctx, base.With(change.Files), change.Message())
}

// baseOf returns the newest commit of the base that the branch has. It refuses a branch that a person has added to.
func baseOf(branch, base *gitsource.Snapshot) (*gitsource.Snapshot, error) {
	var shared []string
	for commit, err := range branch.Log() {
		if err != nil {
			return nil, err
		}
		inBase, err := base.Contains(commit.Hash)
		switch {
		case err != nil:
			return nil, err
		case inBase:
			return base.At(append(shared, commit.Hash)[0])
		case len(commit.Parents) > 1:
			shared = append(shared, commit.Parents[1])
		case !slices.ContainsFunc(strings.Split(commit.Message, "\n"), func(line string) bool { return strings.HasPrefix(line, "Kedge-") }):
			return nil, failure.New(failure.Source, "the pull request has commit %.8s by %s, which an update would undo", commit.Hash, commit.Author).
				WithHint("merge or close the pull request, then try again")
		}
	}
	return nil, failure.New(failure.Source, "the pull request shares no history with its base").WithHint("close it, then try again")
}

func sameFiles(a, b *gitsource.Snapshot) (bool, error) {
	x, err := a.Stat(".")
	if err != nil {
		return false, err
	}
	y, err := b.Stat(".")
	return x.ID == y.ID, err
}
