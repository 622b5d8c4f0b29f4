package gitsource

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"kedge/internal/failure"
	"kedge/internal/gitsource/objects"
	"kedge/internal/gitsource/remote"
	"kedge/internal/spelling"
)

// renewalPause is how long a worn clone serves on after a failure to replace it.
const renewalPause = time.Hour

// mirror is a remote repository and its clone in the cache.
type mirror struct {
	remote     *remote.Remote
	clone      *objects.Clone
	temporary  string // the cache, if it ends with the source
	refs       atomic.Pointer[map[string]objects.Hash]
	renewAfter time.Time
}

func openMirror(options Options) (*mirror, error) {
	server, err := remote.New(options.URL, options.Credentials)
	if err != nil {
		return nil, err
	}
	m := &mirror{remote: server}
	m.refs.Store(&map[string]objects.Hash{})
	key := sha256.Sum256([]byte(server.String() + "\x00" + options.Branch))
	dir := filepath.Join(options.CacheDir, "git", fmt.Sprintf("%x", key[:8]))
	if options.CacheDir == "" {
		dir, err = os.MkdirTemp("", "kedge-git-")
		m.temporary = dir
	}
	if err == nil {
		m.clone, err = objects.OpenClone(dir)
	}
	if err != nil {
		return nil, cacheError(err)
	}
	return m, nil
}

func cacheError(err error) error {
	return failure.New(failure.Source, "writing Git's cache: %w", err).Retry().
		WithHint("make room, or name another folder with --cache-dir")
}

func (m *mirror) close() error {
	m.remote.Close()
	return errors.Join(m.clone.Close(), os.RemoveAll(m.temporary))
}

func (m *mirror) isShallow(objects.Hash) bool { return false }

func (m *mirror) lookup(name string) (objects.Hash, bool) {
	if branch, found := strings.CutPrefix(name, "refs/remotes/origin/"); found {
		if name = branch; branch != "HEAD" {
			name = "refs/heads/" + branch
		}
	}
	id, found := (*m.refs.Load())[name]
	return id, found
}

func (m *mirror) head(ctx context.Context, branch string) (head, error) {
	intact := m.clone.Intact()
	renew := intact && m.clone.Worn() && time.Now().After(m.renewAfter)
	found, err := m.fetchBranch(ctx, branch, renew)
	switch {
	case err == nil, !intact, found.id.IsZero(), ctx.Err() != nil:
	case renew:
		m.renewAfter = time.Now().Add(renewalPause)
		found, err = m.fetchBranch(ctx, branch, false)
	case !errors.Is(err, remote.ErrTimeout) && !errors.Is(err, syscall.ENOSPC):
		found, err = m.fetchBranch(ctx, branch, true) // some servers can clone but not negotiate
	}
	if errors.Is(err, syscall.ENOSPC) {
		return head{}, cacheError(err)
	}
	if err == nil {
		m.clone.Marks.Branch, m.clone.Marks.Fetched = found.branch, found.id
	}
	return found, err
}

// fetchBranch returns the head that the server named, even if its pack then fails.
func (m *mirror) fetchBranch(ctx context.Context, branch string, afresh bool) (head, error) {
	session, err := m.connect(ctx)
	if err != nil {
		return head{}, err
	}
	defer session.Close()
	found, err := m.findBranch(session, branch)
	intact := m.clone.Intact()
	if err != nil || intact && m.clone.Has(found.id) {
		return found, err
	}
	found.repaired = !intact
	return found, m.download(session, found.id, afresh || !intact)
}

// fetchRef adds another branch or tag, if there is one of that name, to the clone of the head.
func (m *mirror) fetchRef(ctx context.Context, name string) error {
	if id, found := findRef(m, name); !found || m.clone.Has(id) {
		return nil
	}
	session, err := m.connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if id, found := findRef(m, name); found {
		return m.download(session, id, false)
	}
	return nil
}

func (m *mirror) connect(ctx context.Context) (*remote.Session, error) {
	session, err := m.remote.Connect(ctx)
	if err == nil {
		m.refs.Store(new(session.Refs))
	}
	return session, err
}

func (m *mirror) download(session *remote.Session, want objects.Hash, afresh bool) (err error) {
	if afresh {
		err = session.Fetch(want, nil, m.clone.Replace)
	} else {
		err = session.Fetch(want, m.haves(), m.clone.Add)
	}
	if err == nil && !m.clone.Has(want) {
		return failure.New(failure.Source, "fetching %s: the pack lacks commit %.12s", m.remote, want).Retry()
	}
	return err
}

func (m *mirror) findBranch(session *remote.Session, branch string) (head, error) {
	if id, found := session.Refs["HEAD"]; found && branch == "" {
		return head{id: id, branch: session.DefaultBranch}, nil
	}
	if id, found := session.Refs["refs/heads/"+branch]; found {
		return head{id: id, branch: branch}, nil
	}
	var branches []string
	for _, name := range slices.Sorted(maps.Keys(session.Refs)) {
		if short, isBranch := strings.CutPrefix(name, "refs/heads/"); isBranch {
			branches = append(branches, short)
		}
	}
	if len(branches) == 0 {
		return head{}, failure.New(failure.Source, "%s %w", m.remote, errNoCommit).Retry()
	}
	if branch == "" {
		return head{}, failure.New(failure.Source, "%s has no default branch", m.remote).Retry().
			WithHint("name one, as in --branch %s", branches[0])
	}
	err := failure.New(failure.Source, "%s has no branch %q", m.remote, branch).Retry()
	if nearest := spelling.Nearest(branch, branches); nearest != "" {
		return head{}, err.WithHint("did you mean %s?", nearest)
	}
	return head{}, err
}

// haves names the last head, and some commits below it in case a force-push has made the server forget that.
func (m *mirror) haves() []objects.Hash {
	var haves []objects.Hash
	for id := m.clone.Marks.Fetched; len(haves) < 4 && m.clone.Has(id); {
		haves = append(haves, id)
		commit, err := readCommit(m.clone.Store, id)
		if err != nil || len(commit.parents) == 0 {
			break
		}
		id = commit.parents[0]
	}
	return haves
}

// accept records that the head passed verification.
func (m *mirror) accept(id objects.Hash) error {
	m.clone.Marks.Accepted = id
	if err := m.clone.Save(); err != nil {
		return cacheError(err)
	}
	return nil
}
