package gitsource

import (
	"errors"
	"maps"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"kedge/internal/gitsource/objects"
)

// shortWalk is how many commits are read in the hope of sparing a walk over all of history.
const shortWalk = 1000

// Contains reports whether a commit is the snapshot's or one of its ancestors.
// An unknown commit is not.
func (s *Snapshot) Contains(commit string) (bool, error) {
	id, err := s.resolve(commit)
	if errors.Is(err, ErrUnknownCommit) || s.commit.Hash == "" {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return s.history.ofHead.contains(s.history, plumbing.NewHash(s.commit.Hash), id)
}

// Since returns the commits that the snapshot has and the given commit hasn't,
// those of merged branches too, nearest first. The error is ErrUnknownCommit
// for a commit that a force-push has removed.
func (s *Snapshot) Since(commit string) ([]Commit, error) {
	base, err := s.resolve(commit)
	if err != nil || s.commit.Hash == "" {
		return nil, err
	}
	head := plumbing.NewHash(s.commit.Hash)
	found, straight, err := s.history.lineTo(head, base)
	if err == nil && !straight {
		found, err = s.history.notIn(head, base)
	}
	if err != nil {
		return nil, err
	}
	commits := make([]Commit, len(found))
	for i, raw := range found {
		if commits[i], err = raw.describe(); err != nil {
			return nil, err
		}
	}
	return commits, nil
}

// lineTo returns the commits above base, if a short line without merges leads there.
func (h *history) lineTo(id, base objects.Hash) (line []rawCommit, straight bool, err error) {
	for id != base {
		commit, err := h.commit(id)
		if err != nil || len(commit.parents) != 1 || len(line) == shortWalk {
			return nil, false, err
		}
		line, id = append(line, commit), commit.parents[0]
	}
	return line, true, nil
}

func (h *history) notIn(head, base objects.Hash) ([]rawCommit, error) {
	var found []rawCommit
	for w := newWalk(head); len(w.queue) > 0; {
		old, err := h.ofBase.contains(h, base, w.queue[0])
		if err != nil {
			return nil, err
		}
		if old {
			w.queue = w.queue[1:]
			continue
		}
		commit, err := w.next(h)
		if err != nil {
			return nil, err
		}
		found = append(found, commit)
	}
	return found, nil
}

// walk visits a commit's ancestors breadth first. It ignores dates, which may lie.
type walk struct {
	head  objects.Hash
	seen  map[objects.Hash]bool // visited or queued
	queue []objects.Hash
}

func newWalk(head objects.Hash) walk {
	return walk{head: head, seen: map[objects.Hash]bool{head: true}, queue: []objects.Hash{head}}
}

func (w *walk) next(h *history) (rawCommit, error) {
	commit, err := h.commit(w.queue[0])
	if err != nil {
		return commit, err
	}
	w.queue = w.queue[1:]
	for _, parent := range commit.parents {
		if !w.seen[parent] {
			w.seen[parent] = true
			w.queue = append(w.queue, parent)
		}
	}
	return commit, nil
}

// ancestry is a walk that goes only as far as it is asked to, and carries over
// to a descendant, so that a new commit costs one step and not all of history.
type ancestry struct {
	mu sync.Mutex
	walk
}

func (a *ancestry) contains(h *history, head, id objects.Hash) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.head != head {
		if err := a.moveTo(h, head); err != nil {
			return false, err
		}
	}
	for !a.seen[id] && len(a.queue) > 0 {
		if _, err := a.next(h); err != nil {
			return false, err
		}
	}
	return a.seen[id], nil
}

func (a *ancestry) moveTo(h *history, head objects.Hash) error {
	above := newWalk(head)
	for len(above.queue) > 0 && len(above.seen) < shortWalk && a.seen != nil {
		if a.seen[above.queue[0]] {
			above.queue = above.queue[1:]
		} else if _, err := above.next(h); err != nil {
			return err
		}
	}
	if !above.seen[a.head] {
		a.walk = newWalk(head)
		return nil
	}
	maps.Copy(a.seen, above.seen)
	a.head, a.queue = head, append(above.queue, a.queue...)
	return nil
}
