package gitsource

import (
	"github.com/go-git/go-git/v5/plumbing"

	"kedge/internal/gitsource/objects"
)

// Export hands add the objects that a commit on top of the snapshot needs: the
// snapshot's own commit, its root tree, and all that With has changed. It
// returns the id of the root tree.
func (s *Snapshot) Export(add func(plumbing.ObjectType, []byte)) (tree string, err error) {
	commit, err := readCommit(s.history.store, plumbing.NewHash(s.commit.Hash))
	if err != nil {
		return "", err
	}
	add(plumbing.CommitObject, commit.data)
	if stored, unchanged := s.root.(*storedNode); unchanged {
		data, err := stored.store.ReadAs(plumbing.TreeObject, stored.entry.Hash)
		add(plumbing.TreeObject, data)
		return stored.entry.Hash.String(), err
	}
	if err := export(s.root, add); err != nil {
		return "", err
	}
	id, err := s.root.id()
	return id.String(), err
}

func export(n node, add func(plumbing.ObjectType, []byte)) error {
	switch n := n.(type) {
	case *memoryFile:
		add(plumbing.BlobObject, n.data)
	case *overlay:
		entries, err := n.list()
		if err != nil {
			return err
		}
		add(plumbing.TreeObject, objects.EncodeTree(entries))
		for _, entry := range entries {
			child, err := n.child(entry.Name)
			if err == nil {
				err = export(child, add)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
