package environment

import (
	"fmt"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"kedge/internal/gitsource"
)

// pins are the commits known to be ancestors of a head, by their hash as typed.
type pins struct {
	head    string
	commits map[string]*gitsource.Snapshot
	// encrypted says by object id whether a file is a sops file.
	encrypted *lru.Cache[string, bool]
}

// views hands out the repository as each pin shows it, for one load.
type views struct {
	snapshot *gitsource.Snapshot
	head     gitsource.Files
	dir      string // the environment's folder, without links
	pins     pins
	verified map[string]*gitsource.Snapshot // by the last load, and still valid
	byPin    map[string]gitsource.Files
	sources  sync.Map // a func() []string by sourceKey
}

func newViews(repo Repository, dir string, last pins) *views {
	snapshot := repo.Snapshot
	v := &views{
		snapshot: snapshot, head: listFolder(cacheStats(snapshot), repo.Base()), dir: dir, byPin: map[string]gitsource.Files{},
		pins: pins{head: snapshot.Commit().Hash, commits: map[string]*gitsource.Snapshot{}, encrypted: last.encrypted},
	}
	if direct, err := snapshot.RealPath(dir); err == nil {
		v.dir = direct
	}
	if len(last.commits) > 0 {
		if descends, err := snapshot.Contains(last.head); err == nil && descends {
			v.verified = last.commits
		}
	}
	return v
}

// at returns the view for a pin, which may be empty. With an error it returns the head.
func (v *views) at(pin string) (gitsource.Files, error) {
	if pin == "" {
		return v.head, nil
	}
	if view, known := v.byPin[pin]; known {
		return view, nil
	}
	commit := v.verified[pin]
	if commit == nil {
		var err error
		if commit, err = v.verify(pin); err != nil {
			return v.head, err
		}
	}
	if v.pins.encrypted == nil {
		v.pins.encrypted, _ = lru.New[string, bool](8192) // fails only for a size below 1
	}
	v.pins.commits[pin] = commit
	v.byPin[pin] = cacheStats(&pinnedFiles{head: v.snapshot, pinned: commit, dir: v.dir, encrypted: v.pins.encrypted})
	return v.byPin[pin], nil
}

func (v *views) verify(pin string) (*gitsource.Snapshot, error) {
	hash := strings.ToLower(pin)
	if len(hash) < 7 || !isHex(hash) {
		return nil, fmt.Errorf("the pin %q is not a commit's hash of at least 7 digits", pin)
	}
	commit, err := v.snapshot.At(hash)
	if err != nil {
		return nil, fmt.Errorf("the pin %s is not an ancestor of this commit: %w", pin, err)
	}
	ancestor, err := v.snapshot.Contains(commit.Commit().Hash)
	if err != nil {
		return nil, err
	}
	if !ancestor || !strings.HasPrefix(commit.Commit().Hash, hash) {
		return nil, fmt.Errorf("the pin %s is not an ancestor of this commit", pin)
	}
	return commit, nil
}
