package environment

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/secrets"
)

// pinnedFiles shows the environment's folder and every sops file as they are at
// the head, so that a rotated secret is never held back, and the rest as pinned.
type pinnedFiles struct {
	head, pinned *gitsource.Snapshot
	dir          string
	encrypted    *lru.Cache[string, bool]
}

// route returns the commit that answers for a path, and the path in it. A nil
// commit means a folder in which some files come from each.
func (p *pinnedFiles) route(name string) (*gitsource.Snapshot, string, error) {
	if Within(p.dir, name) {
		direct, err := p.head.RealPath(name)
		if err != nil || Within(p.dir, direct) {
			return p.head, name, nil //nolint:nilerr // reading from the head reports it
		}
		name = direct
	}
	now, nowErr := p.head.Stat(name)
	then, thenErr := p.pinned.Stat(name)
	switch {
	case idOf(now, nowErr) == idOf(then, thenErr), idOf(then, thenErr) == unreadable:
		return p.pinned, name, nil
	case then.Kind == gitsource.Dir, thenErr != nil && now.Kind == gitsource.Dir:
		return nil, name, nil
	}
	wasSecret, err := p.isEncrypted(p.pinned, name, then)
	if err != nil {
		return nil, name, err
	}
	isSecret, err := p.isEncrypted(p.head, name, now)
	if wasSecret || isSecret {
		return p.head, name, nil
	}
	return p.pinned, name, err
}

func (p *pinnedFiles) isEncrypted(commit *gitsource.Snapshot, name string, entry gitsource.Entry) (bool, error) {
	if entry.ID == "" || entry.Kind != gitsource.File {
		return false, nil
	}
	if encrypted, known := p.encrypted.Get(entry.ID); known {
		return encrypted, nil
	}
	data, err := commit.ReadFile(name)
	if failure.IsTemporary(err) {
		return false, err
	}
	encrypted := secrets.IsEncrypted(data) // what is too large or in LFS is no sops file
	p.encrypted.Add(entry.ID, encrypted)
	return encrypted, nil
}

func (p *pinnedFiles) Stat(name string) (gitsource.Entry, error) {
	commit, name, err := p.route(name)
	if err != nil {
		return gitsource.Entry{}, err
	}
	if commit != nil {
		return commit.Stat(name)
	}
	entries, asPinned, err := p.mix(name)
	if asPinned || err != nil {
		entry, statErr := p.pinned.Stat(name)
		return entry, cmp.Or(err, statErr)
	}
	return gitsource.Entry{Name: path.Base(name), Kind: gitsource.Dir, ID: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, entries)))}, nil
}

func (p *pinnedFiles) ReadFile(name string) ([]byte, error) {
	commit, name, err := p.route(name)
	if err != nil {
		return nil, err
	}
	return cmp.Or(commit, p.pinned).ReadFile(name)
}

func (p *pinnedFiles) ReadDir(name string) ([]gitsource.Entry, error) {
	commit, name, err := p.route(name)
	if err != nil {
		return nil, err
	}
	if commit != nil {
		return commit.ReadDir(name)
	}
	entries, _, err := p.mix(name)
	return entries, err
}

// mix lists a folder that differs between the commits, and reports whether it is all as pinned.
func (p *pinnedFiles) mix(dir string) (entries []gitsource.Entry, asPinned bool, err error) {
	then, missing := p.pinned.ReadDir(dir)
	if missing != nil && !errors.Is(missing, fs.ErrNotExist) {
		return nil, false, missing
	}
	now, err := p.head.ReadDir(dir)
	if failure.IsTemporary(err) {
		return nil, false, err
	}
	for _, pair := range pairUp(then, now) {
		entry := pair.then
		if pair.then != pair.now && isPlain(pair.then) && isPlain(pair.now) {
			entry, err = p.Stat(path.Join(dir, pair.name))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, false, err
			}
		}
		if entry.ID != "" {
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return nil, false, failure.New(failure.Source, "%w", fs.ErrNotExist).At(dir, 0)
	}
	return entries, slices.Equal(entries, then), nil
}

// isPlain reports whether an entry is absent, a file or a folder.
func isPlain(entry gitsource.Entry) bool {
	return entry.Kind == gitsource.File || entry.Kind == gitsource.Dir
}

// entryPair is one name in two listings of a folder. An entry is zero where the name is absent.
type entryPair struct {
	name      string
	then, now gitsource.Entry
}

func pairUp(then, now []gitsource.Entry) []entryPair {
	var pairs []entryPair
	for len(then)+len(now) > 0 {
		var pair entryPair
		if len(now) == 0 || len(then) > 0 && then[0].Name <= now[0].Name {
			pair.name, pair.then, then = then[0].Name, then[0], then[1:]
		}
		if len(now) > 0 && (pair.name == "" || pair.name == now[0].Name) {
			pair.name, pair.now, now = now[0].Name, now[0], now[1:]
		}
		pairs = append(pairs, pair)
	}
	return pairs
}
