package environment

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"kedge/internal/gitsource"
)

// statCache remembers Stat, since thousands of releases ask for the same chart.
type statCache struct {
	gitsource.Files
	mu      sync.Mutex
	results map[string]statResult
}

type statResult struct {
	entry gitsource.Entry
	err   error
}

func cacheStats(files gitsource.Files) *statCache {
	return &statCache{Files: files, results: map[string]statResult{}}
}

func (c *statCache) Stat(path string) (gitsource.Entry, error) {
	const mostResults = 1024
	c.mu.Lock()
	result, known := c.results[path]
	c.mu.Unlock()
	if known {
		return result.entry, result.err
	}
	result.entry, result.err = c.Files.Stat(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.results) == mostResults {
		clear(c.results)
	}
	c.results[path] = result
	return result.entry, result.err
}

// listedFolder answers Stat for the entries of one folder from a single
// listing, since each of thousands of releases asks for its own entry of base/.
type listedFolder struct {
	gitsource.Files
	prefix string
	list   func() ([]gitsource.Entry, bool)
}

func listFolder(files gitsource.Files, dir string) *listedFolder {
	return &listedFolder{Files: files, prefix: dir + "/", list: sync.OnceValues(func() ([]gitsource.Entry, bool) {
		entries, err := files.ReadDir(dir)
		return entries, err == nil || errors.Is(err, fs.ErrNotExist)
	})}
}

func (l *listedFolder) Stat(path string) (gitsource.Entry, error) {
	name, below := strings.CutPrefix(path, l.prefix)
	if !below || strings.Contains(name, "/") {
		return l.Files.Stat(path)
	}
	entries, listed := l.list()
	i, found := slices.BinarySearchFunc(entries, name, func(e gitsource.Entry, name string) int { return cmp.Compare(e.Name, name) })
	switch {
	case listed && !found:
		return gitsource.Entry{}, fs.ErrNotExist
	case found && entries[i].Kind == gitsource.Dir:
		return entries[i], nil
	}
	return l.Files.Stat(path)
}
