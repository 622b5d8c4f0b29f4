package gitwrite

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"

	"kedge/internal/gitsource"
	"kedge/internal/gitsource/remote"
)

// server is the branches of a repository that is given by its URL.
type server struct {
	source *gitsource.Source
	// asUser lets Git's credential helpers stand in for credentials that weren't given.
	asUser bool
}

func (s *server) url(context.Context) (string, error) { return s.source.Options().URL, nil }

func (s *server) head(ctx context.Context, branch string) (*gitsource.Snapshot, error) {
	head, err := s.source.Fetch(ctx) // which also learns where the other branches are
	if err != nil || branch == s.source.Branch() {
		return head, err
	}
	head, err = s.source.At(ctx, "refs/heads/"+branch)
	if errors.Is(err, gitsource.ErrUnknownCommit) {
		return nil, nil
	}
	return head, err
}

func (s *server) advance(ctx context.Context, branch string, old *gitsource.Snapshot, d *draft) error {
	pack, err := d.pack()
	if err != nil {
		return err
	}
	options := s.source.Options()
	push := func(credentials gitsource.Credentials) error {
		to, err := remote.New(options.URL, credentials)
		if err != nil {
			return err
		}
		defer to.Close()
		return to.Push(ctx, branch, plumbing.NewHash(hashOf(old)), plumbing.NewHash(d.last), pack)
	}
	err = push(options.Credentials)
	if s.asUser && errors.Is(err, remote.ErrDenied) {
		if stored, found := WithStoredCredential(ctx, options.URL, options.Credentials); found {
			err = push(stored)
		}
	}
	return refused(err)
}
