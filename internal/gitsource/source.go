// Package gitsource follows a branch of a Git repository, remote or on this
// machine, and hands out immutable snapshots that read straight from its objects.
package gitsource

import (
	"context"
	"errors"
	"sync"

	"kedge/internal/gitsource/objects"
)

// Options say which repository to read and how.
type Options struct {
	// URL is an HTTP(S) or SSH address, or a folder, which may lie inside a repository.
	URL string
	// Branch defaults to the remote's default branch, or the one that a folder has checked out.
	Branch string
	// CacheDir keeps the clone of a remote between runs. If it is empty the clone is temporary.
	CacheDir    string
	Credentials Credentials
	// Signers, if set, are the keys of which one must have signed the head.
	Signers *Signers
	// Uncommitted shows a folder's files as they are on disk, without those that Git
	// ignores, unless Branch names another branch than the one checked out.
	Uncommitted bool
}

// Credentials are placeholders until the remote lands.
type Credentials struct{}

// Signers are placeholders until the remote lands.
type Signers struct{}

// origin is where commits come from.
type origin interface {
	refs
	// head makes the branch's newest commit readable, and returns it with the branch's name.
	head(ctx context.Context, branch string) (objects.Hash, string, error)
	close() error
}

// Source follows one branch. It is safe for concurrent use.
type Source struct {
	options Options
	origin  origin
	folder  *folder
	history *history

	mu     sync.Mutex
	last   *Snapshot
	branch string
}

// Open prepares a source without contacting it.
func Open(options Options) (*Source, error) {
	s := &Source{options: options, branch: options.Branch}
	f, err := openFolder(options.URL)
	if err != nil {
		return nil, err
	}
	s.origin, s.folder = f, f
	if f.objects != nil {
		s.history = &history{reader: objects.NewReader(f.objects), refs: f}
	}
	return s, nil
}

// Close releases the repository. Its snapshots can't be read afterwards.
func (s *Source) Close() error { return s.origin.close() }

// WorkTree returns the top folder of a local repository's files, or "" for a remote or bare one.
func (s *Source) WorkTree() string {
	if s.folder == nil {
		return ""
	}
	return s.folder.workTree
}

// Prefix returns the path from the repository's root to the folder that URL names, or "".
func (s *Source) Prefix() string {
	if s.folder == nil {
		return ""
	}
	return s.folder.prefix
}

// Branch names the branch that Fetch follows. A default one is known after the first fetch.
func (s *Source) Branch() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.branch
}

// Fetch returns the head of the branch: the same pointer as before if nothing changed.
func (s *Source) Fetch(ctx context.Context) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, branch, err := s.origin.head(ctx, s.options.Branch)
	onDisk := s.options.Uncommitted && s.WorkTree() != "" && (s.options.Branch == "" || s.options.Branch == s.folder.checkedOut())
	snapshot := &Snapshot{history: s.history}
	if err == nil {
		snapshot, err = s.history.snapshot(id)
	}
	if err != nil && (!onDisk || !errors.Is(err, errNoCommit)) {
		return nil, err
	}
	same := s.last != nil && s.last.commit.Hash == snapshot.commit.Hash
	if onDisk {
		root := s.folder.onDisk(snapshot.root)
		same = same && s.last.root.(*diskNode).stillHolds(root)
		snapshot.root = root
	}
	if s.branch = branch; !same {
		s.last = snapshot
	}
	return s.last, nil
}
