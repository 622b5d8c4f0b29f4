package gitsource

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"kedge/internal/gitsource/objects"
)

// node is a file, folder, link or submodule: in a commit, on disk or in an overlay.
// All give the ids that Git would, so that equal content is equal across them.
type node interface {
	mode() filemode.FileMode
	id() (objects.Hash, error)
	// content is a file's bytes or a link's target. The caller may change it.
	content() ([]byte, error)
	// child returns nil if a folder has no such name.
	child(name string) (node, error)
	// list gives a folder's entries by name, without empty folders.
	list() ([]objects.TreeEntry, error)
}

func kindOf(mode filemode.FileMode) Kind {
	switch mode {
	case filemode.Dir:
		return Dir
	case filemode.Symlink:
		return Symlink
	case filemode.Submodule:
		return Submodule
	default:
		return File
	}
}

// isEmptyFolder tells the folders that Git wouldn't commit.
func isEmptyFolder(id objects.Hash) bool {
	return id == plumbing.NewHash("4b825dc642cb6eb9a060e54bf8d69288fbee4904")
}

// appendEntry adds a child to a folder's list, unless it is an empty folder.
func appendEntry(entries []objects.TreeEntry, name string, child node) ([]objects.TreeEntry, error) {
	id, err := child.id()
	if err != nil || isEmptyFolder(id) {
		return entries, err
	}
	return append(entries, objects.TreeEntry{Name: name, Mode: child.mode(), Hash: id}), nil
}

// storedNode is part of a commit.
type storedNode struct {
	store *objects.Store
	entry objects.TreeEntry
}

func (n *storedNode) mode() filemode.FileMode   { return n.entry.Mode }
func (n *storedNode) id() (objects.Hash, error) { return n.entry.Hash, nil }

func (n *storedNode) content() ([]byte, error) {
	return n.store.ReadAs(plumbing.BlobObject, n.entry.Hash)
}

func (n *storedNode) child(name string) (node, error) {
	tree, err := n.store.Tree(n.entry.Hash)
	if err != nil {
		return nil, err
	}
	if entry, found := tree.Find(name); found {
		return &storedNode{n.store, entry}, nil
	}
	return nil, nil
}

func (n *storedNode) list() ([]objects.TreeEntry, error) {
	tree, err := n.store.Tree(n.entry.Hash)
	if err != nil {
		return nil, err
	}
	return tree.Entries(), nil
}
