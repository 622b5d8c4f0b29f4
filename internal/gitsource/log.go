package gitsource

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"kedge/internal/gitsource/objects"
)

// Log yields the commits on the first-parent line that change any of the paths,
// newest first, or all of them if there is no path. A merge counts as the change
// that it brought. A path through a link also stands for where it leads now.
func (s *Snapshot) Log(paths ...string) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		if s.commit.Hash == "" {
			return
		}
		if err := s.log(s.watch(paths), len(paths) == 0, yield); err != nil {
			yield(Commit{}, err)
		}
	}
}

func (s *Snapshot) log(watched *watch, all bool, yield func(Commit, error) bool) error {
	store := s.history.store
	defer store.Widen()()
	var newer rawCommit
	for id := plumbing.NewHash(s.commit.Hash); ; {
		var older rawCommit // stays zero below the first commit
		var root objects.TreeEntry
		var err error
		if !id.IsZero() {
			if older, err = s.history.commit(id); err != nil {
				return err
			}
			root = objects.TreeEntry{Mode: filemode.Dir, Hash: older.tree}
		}
		changed, err := watched.moveTo(store, root)
		if err != nil {
			return err
		}
		if (changed || all) && !newer.id.IsZero() {
			commit, err := newer.describe()
			if err != nil || !yield(commit, nil) {
				return err
			}
		}
		if id.IsZero() {
			return nil
		}
		if newer, id = older, (objects.Hash{}); len(older.parents) > 0 {
			id = older.parents[0]
		}
	}
}

// watch is a tree of the paths of interest, with what each was in the commit seen last.
type watch struct {
	objects.Finder
	last     objects.TreeEntry
	whole    bool // any change here counts
	children []*watch
}

func (s *Snapshot) watch(paths []string) *watch {
	root := &watch{}
	for _, name := range paths {
		root.add(name)
		if real, err := s.RealPath(name); err == nil {
			root.add(real)
		}
	}
	return root
}

func (w *watch) add(name string) {
	for part := range strings.SplitSeq(path.Clean("/"+name), "/") {
		if part == "" {
			continue
		}
		i := slices.IndexFunc(w.children, func(child *watch) bool { return child.Name == part })
		if i < 0 {
			i, w.children = len(w.children), append(w.children, &watch{Name: part})
		}
		w = w.children[i]
	}
	w.whole = true
}

// moveTo takes the path's entry in the next commit, and reports whether a path of interest differs.
func (w *watch) moveTo(store *objects.Store, entry objects.TreeEntry) (bool, error) {
	if entry == w.last {
		return false, nil
	}
	w.last = entry
	if w.whole || len(w.children) == 0 {
		return w.whole, nil
	}
	var tree []byte
	if entry.Mode == filemode.Dir {
		var err error
		if tree, err = store.ReadAs(plumbing.TreeObject, entry.Hash); err != nil {
			return false, err
		}
	}
	changed := false
	for _, child := range w.children {
		differs, err := child.moveTo(store, child.Find(tree))
		if err != nil {
			return false, err
		}
		changed = changed || differs
	}
	return changed, nil
}
