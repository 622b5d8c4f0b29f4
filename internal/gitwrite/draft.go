package gitwrite

import (
	"bytes"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"

	"kedge/internal/gitsource"
)

// draft is a line of commits that exists in memory only, with the objects that it adds.
type draft struct {
	author  *Author
	signers *gitsource.Signers
	folder  string
	objects *memory.Storage
	last    string
}

func (w *Writer) newDraft() *draft {
	return &draft{author: w.Author, signers: w.Source.Options().Signers, folder: w.Source.Folder(), objects: memory.NewStorage()}
}

// commit adds a commit of the files, whose parents are the draft's last commit, if any, and the others.
func (d *draft) commit(ctx context.Context, files *gitsource.Snapshot, message string, others ...*gitsource.Snapshot) error {
	var parents []string
	if d.last != "" {
		parents = append(parents, d.last)
	}
	for _, parent := range others {
		// The git program takes no parent that it doesn't have.
		if _, err := parent.Export(d.add); err != nil {
			return err
		}
		parents = append(parents, hashOf(parent))
	}
	tree, err := files.Export(d.add)
	if err != nil {
		return err
	}
	var commit []byte
	if d.author != nil {
		commit, err = d.author.commit(tree, parents, message)
	} else {
		commit, err = d.commitAsUser(ctx, tree, parents, message)
	}
	if err == nil {
		err = checkAccepted(d.signers, commit)
	}
	if err != nil {
		return err
	}
	d.add(plumbing.CommitObject, commit)
	d.last = plumbing.ComputeHash(plumbing.CommitObject, commit).String()
	return nil
}

func (d *draft) add(kind plumbing.ObjectType, data []byte) {
	object := &plumbing.MemoryObject{}
	object.SetType(kind)
	_, _ = object.Write(data) // neither can fail in memory
	_, _ = d.objects.SetEncodedObject(object)
}

// commitAsUser leaves name, address and signature to git and its configuration.
func (d *draft) commitAsUser(ctx context.Context, tree string, parents []string, message string) ([]byte, error) {
	g := git{dir: d.folder}
	if g.dir == "" {
		scratch, err := os.MkdirTemp("", "kedge-commit-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		g.dir = scratch
		if _, err := g.run(ctx, nil, "init", "--quiet", "--bare", "--template="); err != nil {
			return nil, err
		}
	}
	if err := g.store(ctx, d); err != nil {
		return nil, err
	}
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	sign, err := g.run(ctx, nil, "config", "--type=bool", "--default=false", "commit.gpgSign")
	if err != nil {
		return nil, err
	}
	if sign == "true" {
		args = append(args, "-S")
	}
	hash, err := g.run(ctx, []byte(message), args...)
	if err != nil {
		return nil, err
	}
	return g.raw(ctx, nil, "cat-file", "commit", hash)
}

func (d *draft) pack() ([]byte, error) {
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, d.objects, false).Encode(slices.Collect(maps.Keys(d.objects.Objects)), 0)
	return pack.Bytes(), err
}
