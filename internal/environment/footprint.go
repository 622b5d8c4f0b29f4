package environment

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"kedge/internal/gitsource"
)

// Footprint is the paths that some work looked at, with the ids that they had.
type Footprint []sighting

type sighting struct{ path, id string }

// The ids of paths that have none. An unreadable path never counts as unchanged.
const (
	absent     = "absent"
	unreadable = "unreadable"
)

func idOf(entry gitsource.Entry, err error) string {
	switch {
	case err == nil:
		return entry.ID
	case errors.Is(err, fs.ErrNotExist):
		return absent
	}
	return unreadable
}

// Unchanged reports whether every path is the same in files. It reads no file.
func (f Footprint) Unchanged(files gitsource.Files) bool {
	for _, seen := range f {
		if seen.id == unreadable || idOf(files.Stat(seen.path)) != seen.id {
			return false
		}
	}
	return true
}

// Paths lists the paths.
func (f Footprint) Paths() []string {
	paths := make([]string, len(f))
	for i, seen := range f {
		paths[i] = seen.path
	}
	return paths
}

// Recorder is a view of files that notes what is looked at. It is safe for concurrent use.
type Recorder struct {
	files gitsource.Files
	mu    sync.Mutex
	seen  map[string]string
}

// Record starts noting what is read from files.
func Record(files gitsource.Files) *Recorder {
	return &Recorder{files: files, seen: map[string]string{}}
}

// Stat implements gitsource.Files.
func (r *Recorder) Stat(path string) (gitsource.Entry, error) {
	entry, err := r.files.Stat(path)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen[path] != unreadable {
		r.seen[path] = idOf(entry, err)
	}
	return entry, err
}

// ReadDir implements gitsource.Files.
func (r *Recorder) ReadDir(path string) ([]gitsource.Entry, error) {
	return recordRead(r, path, r.files.ReadDir)
}

// ReadFile implements gitsource.Files.
func (r *Recorder) ReadFile(path string) ([]byte, error) {
	return recordRead(r, path, r.files.ReadFile)
}

func recordRead[T any](r *Recorder, path string, read func(string) (T, error)) (T, error) {
	_, _ = r.Stat(path) // the read reports the same error
	content, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.seen[path] = unreadable
	}
	return content, err
}

// Footprint returns what has been looked at so far.
func (r *Recorder) Footprint() Footprint {
	r.mu.Lock()
	defer r.mu.Unlock()
	footprint := make(Footprint, 0, len(r.seen))
	for path, id := range r.seen {
		footprint = append(footprint, sighting{path, id})
	}
	return footprint
}

// without returns a compact copy that lacks the paths for which drop is true.
func (f Footprint) without(drop func(path string) bool) Footprint {
	return slices.Clone(slices.DeleteFunc(f, func(s sighting) bool { return s.id != unreadable && drop(s.path) }))
}
