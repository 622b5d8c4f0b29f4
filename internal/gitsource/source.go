// Package gitsource follows a branch of a Git repository, remote or on this
// machine, and hands out immutable snapshots that read straight from its objects.
package gitsource

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"kedge/internal/gitsource/objects"
	"kedge/internal/gitsource/remote"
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

// Credentials open a remote repository.
type Credentials = remote.Credentials

// head is the newest commit of a branch.
type head struct {
	id       objects.Hash
	branch   string
	repaired bool // what failed to be read before is worth another try
}

// origin is where commits come from.
type origin interface {
	// head makes the branch's newest commit readable.
	head(ctx context.Context, branch string) (head, error)
	close() error
}

// Source follows one branch. It is safe for concurrent use.
type Source struct {
	options Options
	origin  origin
	folder  *folder // the origin is either this
	mirror  *mirror // or this
	history *history
	branch  atomic.Pointer[string]

	mu   sync.Mutex
	last *Snapshot
}

// Open prepares a source without contacting it.
func Open(options Options) (*Source, error) {
	s := &Source{options: options}
	s.branch.Store(&options.Branch)
	var err error
	if remote.IsURL(options.URL) {
		if s.mirror, err = openMirror(options); err != nil {
			return nil, err
		}
		s.origin, s.history = s.mirror, &history{store: s.mirror.clone.Store, refs: s.mirror}
		return s, nil
	}
	if s.folder, err = openFolder(strings.TrimPrefix(cmp.Or(options.URL, "."), "file://")); err != nil {
		return nil, err
	}
	if s.origin = s.folder; s.folder.objects != nil {
		s.history = &history{store: s.folder.objects, refs: s.folder}
	}
	return s, nil
}

// Close releases the repository. Its snapshots can't be read afterwards.
func (s *Source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.origin.close()
}

// String names the repository without any credential.
func (s *Source) String() string {
	if s.mirror != nil {
		return s.mirror.remote.String()
	}
	return s.options.URL
}

// WorkTree returns the top folder of a local repository's files, or "" for a remote or bare one.
func (s *Source) WorkTree() string {
	if s.folder == nil {
		return ""
	}
	return s.folder.workTree
}

// Folder returns where to run git for a local repository, bare or not, or "" for a remote one.
func (s *Source) Folder() string {
	if s.folder == nil {
		return ""
	}
	return cmp.Or(s.folder.workTree, s.folder.commonDir)
}

// Options returns what the source was opened with.
func (s *Source) Options() Options { return s.options }

// Prefix returns the path from the repository's root to the folder that URL names, or "".
func (s *Source) Prefix() string {
	if s.folder == nil {
		return ""
	}
	return s.folder.prefix
}

// Branch names the branch that Fetch follows. A default one is known after the first fetch.
func (s *Source) Branch() string { return *s.branch.Load() }

// Fetch returns the head of the branch: the same pointer as before if nothing changed.
func (s *Source) Fetch(ctx context.Context) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.origin.head(ctx, s.options.Branch)
	onDisk := s.options.Uncommitted && s.WorkTree() != "" && (s.options.Branch == "" || s.options.Branch == s.folder.checkedOut())
	snapshot := &Snapshot{history: s.history}
	if err == nil {
		snapshot, err = s.verified(found.id)
	}
	if err == nil && s.mirror != nil {
		err = s.mirror.accept(found.id)
	}
	if err != nil && (!onDisk || !errors.Is(err, errNoCommit)) {
		return nil, err
	}
	same := s.last != nil && s.last.commit.Hash == snapshot.commit.Hash && !found.repaired
	if onDisk {
		root := s.folder.onDisk(snapshot.root)
		if same {
			before, wasOnDisk := s.last.root.(*diskNode)
			same = wasOnDisk && before.stillHolds(root)
		}
		snapshot.root = root
	}
	if s.branch.Store(&found.branch); !same {
		s.last = snapshot
	}
	return s.last, nil
}

func (s *Source) verified(id objects.Hash) (*Snapshot, error) {
	if s.options.Signers != nil {
		commit, err := readCommit(s.history.store, id)
		if err == nil {
			err = s.options.Signers.Verify(commit.data)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.history.snapshot(id)
}

// At is Snapshot.At for the last head fetched, but it also fetches the branch or
// tag that ref names. The result is to compare with: no signature is checked.
func (s *Source) At(ctx context.Context, ref string) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		return nil, errors.New("the branch has not been fetched yet")
	}
	if name, _ := splitRef(ref); s.mirror != nil && name != "HEAD" {
		if err := s.mirror.fetchRef(ctx, name); err != nil {
			return nil, err
		}
	}
	return s.last.At(ref)
}
