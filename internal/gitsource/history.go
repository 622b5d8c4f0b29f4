package gitsource

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"kedge/internal/failure"
	"kedge/internal/gitsource/objects"
)

// ErrUnknownCommit means that a name or hash leads to no commit in the repository.
var ErrUnknownCommit = errors.New("no such commit")

// refs is what a repository knows besides its objects.
type refs interface {
	// lookup resolves a full name, such as refs/heads/main.
	lookup(name string) (objects.Hash, bool)
	// isShallow reports whether the clone was cut off below this commit.
	isShallow(commit objects.Hash) bool
}

// history is what the snapshots of one source share. It is nil for a folder outside Git.
type history struct {
	store *objects.Store
	refs  refs
	// Contains asks about the head and Since about an older commit, so each has its own.
	ofHead, ofBase ancestry
}

func (h *history) snapshot(id objects.Hash) (*Snapshot, error) {
	raw, err := readCommit(h.store, id)
	if err != nil {
		return nil, err
	}
	commit, err := raw.describe()
	root := &storedNode{h.store, objects.TreeEntry{Mode: filemode.Dir, Hash: raw.tree}}
	return &Snapshot{history: h, commit: commit, root: root}, err
}

// commit reads a commit for a walk, which ends where a shallow clone does.
func (h *history) commit(id objects.Hash) (rawCommit, error) {
	commit, err := readCommit(h.store, id)
	if h.refs.isShallow(id) {
		commit.parents = nil
	}
	return commit, err
}

// At returns the snapshot of a hash, short hash, branch, tag or HEAD (this
// snapshot's commit), followed by any number of ~N and ^N.
func (s *Snapshot) At(ref string) (*Snapshot, error) {
	id, err := s.resolve(ref)
	if err != nil {
		return nil, err
	}
	return s.history.snapshot(id)
}

func splitRef(ref string) (name, steps string) {
	if at := strings.IndexAny(ref, "~^"); at >= 0 {
		return ref[:at], ref[at:]
	}
	return ref, ""
}

func (s *Snapshot) resolve(ref string) (objects.Hash, error) {
	if s.history == nil {
		return objects.Hash{}, failure.New(failure.Source, "%q: %w, for the folder is not in a Git repository", ref, ErrUnknownCommit)
	}
	name, steps := splitRef(ref)
	if name == "HEAD" && s.commit.Hash == "" {
		return objects.Hash{}, failure.New(failure.Source, "%q: %w, for nothing has been committed yet", ref, ErrUnknownCommit)
	}
	id, err := s.resolveName(name)
	if err == nil {
		id, err = s.history.peel(id)
	}
	if err == nil && steps != "" {
		id, err = s.history.climb(id, steps)
	}
	if errors.Is(err, objects.ErrMissing) || errors.Is(err, ErrUnknownCommit) {
		return id, failure.New(failure.Source, "%q: %w", ref, ErrUnknownCommit).
			WithHint("check the name; a shallow clone, as CI makes by default, needs git fetch --unshallow")
	}
	return id, err
}

func (s *Snapshot) resolveName(name string) (objects.Hash, error) {
	switch {
	case name == "HEAD" || name == "@":
		return plumbing.NewHash(s.commit.Hash), nil
	case plumbing.IsHash(name):
		return plumbing.NewHash(name), nil
	}
	if id, found := findRef(s.history.refs, name); found {
		return id, nil
	}
	if prefix := strings.ToLower(name); len(prefix) >= 4 && len(prefix) < 40 && strings.Trim(prefix, "0123456789abcdef") == "" {
		return s.history.expand(prefix)
	}
	return objects.Hash{}, ErrUnknownCommit
}

// findRef tries Git's rules for a short name, then origin's branches: a CI checkout often has only those.
func findRef(refs refs, name string) (objects.Hash, bool) {
	for _, rule := range append(slices.Clip(plumbing.RefRevParseRules), "refs/remotes/origin/%s") {
		if id, found := refs.lookup(fmt.Sprintf(rule, name)); found {
			return id, true
		}
	}
	return objects.Hash{}, false
}

func (h *history) expand(prefix string) (objects.Hash, error) {
	ids, err := h.store.WithPrefix(prefix)
	if err != nil {
		return objects.Hash{}, err
	}
	var commits []objects.Hash
	for _, id := range ids {
		if object, err := h.store.Read(id); err == nil && object.Type == plumbing.CommitObject {
			commits = append(commits, id)
		}
	}
	switch len(commits) {
	case 0:
		return objects.Hash{}, ErrUnknownCommit
	case 1:
		return commits[0], nil
	default:
		return objects.Hash{}, failure.New(failure.Source, "%d commits start with %s", len(commits), prefix).WithHint("give more digits")
	}
}

// peel follows annotated tags to their commit.
func (h *history) peel(id objects.Hash) (objects.Hash, error) {
	for {
		object, err := h.store.Read(id)
		if err != nil || object.Type == plumbing.CommitObject {
			return id, err
		}
		if object.Type != plumbing.TagObject {
			return id, ErrUnknownCommit
		}
		first, _, _ := strings.Cut(string(object.Data), "\n")
		id = plumbing.NewHash(strings.TrimPrefix(first, "object "))
	}
}

// climb takes steps such as ~2^2 from a commit.
func (h *history) climb(id objects.Hash, steps string) (objects.Hash, error) {
	step := regexp.MustCompile(`([~^])(\d{0,9})`)
	if step.ReplaceAllString(steps, "") != "" {
		return id, ErrUnknownCommit
	}
	for _, match := range step.FindAllStringSubmatch(steps, -1) {
		number, err := strconv.Atoi(match[2])
		if err != nil {
			number = 1
		}
		generations, parent := number, 1
		if match[1] == "^" {
			generations, parent = min(number, 1), number
		}
		for range generations {
			commit, err := h.commit(id)
			if err != nil {
				return id, err
			}
			if parent > len(commit.parents) {
				return id, ErrUnknownCommit
			}
			id = commit.parents[parent-1]
		}
	}
	return id, nil
}
