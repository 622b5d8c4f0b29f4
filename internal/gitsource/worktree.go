package gitsource

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"kedge/internal/gitsource/objects"
)

// diskNode is part of a work tree as `git add --all` would commit it. It looks
// at the disk when first asked, and keeps to what it saw.
type diskNode struct {
	path      string
	parts     []string // of the path from the repository's root
	fileMode  filemode.FileMode
	committed node                // the same path in the checked-out commit, or nil
	ignored   []gitignore.Pattern // from the folders above
	isIgnored bool
	useIgnore bool
	readMode  atomic.Uint32 // an ordinary file's, once known

	mu       sync.Mutex
	hash     objects.Hash         // zero until known
	children map[string]*diskNode // nil until known
	small    []byte               // a small file's content, once read
}

func (n *diskNode) mode() filemode.FileMode {
	if n.fileMode != filemode.Empty {
		return n.fileMode
	}
	if n.readMode.Load() == 0 { // an ordinary file's permissions cost a system call
		info, err := os.Lstat(n.path)
		if err != nil {
			return filemode.Regular
		}
		n.noteMode(info)
	}
	return filemode.FileMode(n.readMode.Load())
}

func (n *diskNode) noteMode(info fs.FileInfo) {
	mode := filemode.Regular
	if info.Mode()&0o100 != 0 {
		mode = filemode.Executable
	}
	n.readMode.Store(uint32(mode))
}

func (n *diskNode) knownID() objects.Hash {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.hash
}

// settle fixes the node's id, and refuses another one later.
func (n *diskNode) settle(id objects.Hash) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.hash.IsZero() && n.hash != id {
		return errors.New("changed on disk while it was being read")
	}
	n.hash = id
	return nil
}

func (n *diskNode) id() (objects.Hash, error) {
	if id := n.knownID(); !id.IsZero() {
		return id, nil
	}
	switch n.fileMode {
	case filemode.Submodule:
		return n.committed.id()
	case filemode.Dir:
		if entries, err := n.list(); err == nil {
			id := objects.TreeID(entries)
			return id, n.settle(id)
		}
	default:
		if _, err := n.content(); err == nil {
			return n.knownID(), nil
		}
	}
	// What can't be read fails for whoever reads it, and not for the folders above it.
	id := plumbing.ComputeHash(plumbing.BlobObject, []byte("unreadable\x00"+n.path))
	return id, n.settle(id)
}

func (n *diskNode) child(name string) (node, error) {
	children, err := n.scan()
	if child := children[name]; child != nil {
		return child, nil
	}
	return nil, err
}

func (n *diskNode) list() ([]objects.TreeEntry, error) {
	children, err := n.scan()
	if err != nil {
		return nil, err
	}
	identifyAll(children)
	var entries []objects.TreeEntry
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if entries, err = appendEntry(entries, name, children[name]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// identifyAll works out the ids of a large folder's entries side by side.
func identifyAll(children map[string]*diskNode) {
	const many = 8
	if len(children) < many {
		return
	}
	var unknown []*diskNode
	for _, child := range children {
		if child.knownID().IsZero() {
			unknown = append(unknown, child)
		}
	}
	var group sync.WaitGroup
	for share := range slices.Chunk(unknown, len(unknown)/runtime.GOMAXPROCS(0)+1) {
		group.Go(func() {
			for _, child := range share {
				_, _ = child.id() // an error comes again when the entry is listed
			}
		})
	}
	group.Wait()
}

func (n *diskNode) scan() (map[string]*diskNode, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.children != nil {
		return n.children, nil
	}
	files, err := os.ReadDir(n.path)
	if err != nil {
		return nil, diskError(err)
	}
	ignored := n.ignored
	if n.useIgnore && slices.ContainsFunc(files, isIgnoreFile) {
		ignored = slices.Concat(ignored, readIgnoreFile(filepath.Join(n.path, ".gitignore"), n.parts))
	}
	children := make(map[string]*diskNode, len(files))
	for _, file := range files {
		child, err := n.newChild(file, ignored)
		if err != nil {
			return nil, err
		}
		if child != nil {
			children[file.Name()] = child
		}
	}
	n.children = children
	return children, nil
}

// newChild returns nil for what Git wouldn't commit.
func (n *diskNode) newChild(file fs.DirEntry, ignored []gitignore.Pattern) (*diskNode, error) {
	child := &diskNode{
		path:      filepath.Join(n.path, file.Name()),
		parts:     append(slices.Clip(n.parts), file.Name()),
		ignored:   ignored,
		useIgnore: n.useIgnore,
	}
	child.isIgnored = n.isIgnored || gitignore.NewMatcher(ignored).Match(child.parts, file.IsDir())
	// Most folders hold plain files alone, and then their committed tree is never read.
	if (child.isIgnored || file.IsDir()) && n.committed != nil && n.committed.mode() == filemode.Dir {
		var err error
		if child.committed, err = n.committed.child(file.Name()); err != nil {
			return nil, err
		}
	}
	switch {
	case file.Name() == ".git", child.isIgnored && child.committed == nil:
		return nil, nil
	case file.IsDir() && child.committed != nil && child.committed.mode() == filemode.Submodule:
		child.fileMode = filemode.Submodule
	case file.IsDir():
		child.fileMode = filemode.Dir
	case file.Type()&fs.ModeSymlink != 0:
		child.fileMode = filemode.Symlink
	case !file.Type().IsRegular():
		return nil, nil
	}
	return child, nil
}

func isIgnoreFile(file fs.DirEntry) bool {
	return file.Name() == ".gitignore" && file.Type().IsRegular()
}

func readIgnoreFile(path string, folder []string) []gitignore.Pattern {
	data, _ := os.ReadFile(path) // as with Git, an unreadable one ignores nothing
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, folder))
		}
	}
	return patterns
}

// stillHolds reports whether all that was read through n is the same in fresh, a new look at the same path.
func (n *diskNode) stillHolds(fresh *diskNode) bool {
	if fresh == nil || n.fileMode != fresh.fileMode {
		return false
	}
	n.mu.Lock()
	id, children := n.hash, n.children
	n.mu.Unlock()
	if !id.IsZero() {
		freshID, err := fresh.id()
		return err == nil && freshID == id
	}
	if children == nil {
		return true
	}
	freshChildren, err := fresh.scan()
	return err == nil && maps.EqualFunc(children, freshChildren, (*diskNode).stillHolds)
}
