package objects

import (
	"errors"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

const fetchedRef = "refs/kedge/fetched"

// Marks are what a clone remembers of its branch. They are kept as refs. One
// that a crash has damaged reads as zero, which costs a larger fetch at most.
type Marks struct {
	Branch   string
	Fetched  Hash // the newest head
	Accepted Hash // the newest that passed verification: the clone's HEAD
}

func readMarks(refs storer.ReferenceStorer) (marks Marks) {
	if head, err := storer.ResolveReference(refs, plumbing.HEAD); err == nil {
		marks.Accepted = head.Hash()
		if head.Name().IsBranch() {
			marks.Branch = strings.TrimPrefix(head.Name().String(), "refs/heads/")
		}
	}
	if fetched, err := refs.Reference(fetchedRef); err == nil {
		marks.Fetched = fetched.Hash()
	}
	return marks
}

// Save makes the marks last beyond this process.
func (c *Clone) Save() (err error) {
	if c.Marks == c.saved {
		return nil
	}
	c.Store.mu.Lock()
	defer c.Store.mu.Unlock()
	head := plumbing.HEAD // detached, if the server doesn't name its default branch
	if branch := plumbing.NewBranchReferenceName(c.Marks.Branch); branch.Validate() == nil {
		head = branch
	}
	if c.Marks.Branch != c.saved.Branch {
		err = errors.Join(os.RemoveAll(c.path(cloneDir, "refs/heads")), c.current.SetReference(plumbing.NewSymbolicReference(plumbing.HEAD, head)))
	}
	err = errors.Join(err,
		c.current.SetReference(plumbing.NewHashReference(head, c.Marks.Accepted)),
		c.current.SetReference(plumbing.NewHashReference(fetchedRef, c.Marks.Fetched)))
	if err == nil {
		c.saved = c.Marks
	}
	return err
}
