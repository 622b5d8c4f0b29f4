package gitsource

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"kedge/internal/gitsource/objects"
)

// With returns the snapshot with these files written, or removed where the
// content is nil. Its commit and history stay the same.
func (s *Snapshot) With(changes map[string][]byte) *Snapshot {
	cleaned := make(map[string][]byte, len(changes))
	for name, content := range changes {
		cleaned[path.Clean("/" + name)[1:]] = bytes.Clone(content)
	}
	changed := *s
	changed.root = newOverlay(s.root, cleaned)
	return &changed
}

// overlay is a folder with changes.
type overlay struct {
	under   node // nil for a new folder
	changed map[string]func() (node, error)
	entries func() ([]objects.TreeEntry, error)
}

func newOverlay(under node, changes map[string][]byte) *overlay {
	o := &overlay{changed: map[string]func() (node, error){}}
	if under != nil && under.mode() == filemode.Dir {
		o.under = under
	}
	o.entries = sync.OnceValues(o.merge)
	below := map[string]map[string][]byte{}
	for name, content := range changes {
		if folder, rest, nested := strings.Cut(name, "/"); nested {
			if below[folder] == nil {
				below[folder] = map[string][]byte{}
			}
			below[folder][rest] = content
		} else if content == nil {
			o.changed[name] = func() (node, error) { return nil, nil }
		} else {
			o.changed[name] = func() (node, error) {
				old, err := o.original(name)
				return &memoryFile{data: content, executable: old != nil && old.mode() == filemode.Executable}, err
			}
		}
	}
	for folder, changes := range below {
		_, replaced := o.changed[folder]
		o.changed[folder] = sync.OnceValues(func() (node, error) {
			if replaced {
				return newOverlay(nil, changes), nil
			}
			under, err := o.original(folder)
			return newOverlay(under, changes), err
		})
	}
	return o
}

func (o *overlay) mode() filemode.FileMode  { return filemode.Dir }
func (o *overlay) content() ([]byte, error) { return nil, nil }

func (o *overlay) list() ([]objects.TreeEntry, error) { return o.entries() }

func (o *overlay) id() (objects.Hash, error) {
	entries, err := o.entries()
	return objects.TreeID(entries), err
}

func (o *overlay) original(name string) (node, error) {
	if o.under == nil {
		return nil, nil
	}
	return o.under.child(name)
}

func (o *overlay) child(name string) (node, error) {
	if changed, found := o.changed[name]; found {
		return changed()
	}
	return o.original(name)
}

func (o *overlay) merge() ([]objects.TreeEntry, error) {
	var entries []objects.TreeEntry
	if o.under != nil {
		original, err := o.under.list()
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(slices.Clone(original), func(e objects.TreeEntry) bool { return o.changed[e.Name] != nil })
	}
	for name, changed := range o.changed {
		child, err := changed()
		if err == nil && child != nil {
			entries, err = appendEntry(entries, name, child)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b objects.TreeEntry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, nil
}

// memoryFile is a file that an overlay writes.
type memoryFile struct {
	data       []byte
	executable bool
}

func (f *memoryFile) mode() filemode.FileMode {
	if f.executable {
		return filemode.Executable
	}
	return filemode.Regular
}

func (f *memoryFile) content() ([]byte, error)           { return bytes.Clone(f.data), nil }
func (f *memoryFile) child(string) (node, error)         { return nil, nil }
func (f *memoryFile) list() ([]objects.TreeEntry, error) { return nil, nil }

func (f *memoryFile) id() (objects.Hash, error) {
	return plumbing.ComputeHash(plumbing.BlobObject, f.data), nil
}
