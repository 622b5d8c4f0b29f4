package gitsource

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/gitsource/objects"
)

// MaxFileSize is the size of the largest file that ReadFile returns.
const MaxFileSize = objects.MaxSize

// maxLinks bounds the symbolic links that one path may pass through.
const maxLinks = 40

// Kind says what an entry is.
type Kind int

// The kinds of entry.
const (
	File Kind = iota
	Dir
	Symlink
	Submodule
)

// Entry is a name in a folder.
type Entry struct {
	Name string
	Kind Kind
	// ID is Git's object id, which changes exactly when the content does. That
	// of a folder covers where its links point, but not what is there.
	ID string
}

// Files reads a repository by slash paths from its root, which is "" or ".".
// Links are followed, but never out of the repository. Only a path that is
// absent gives fs.ErrNotExist: a dangling link or a damaged object does not.
type Files interface {
	// Stat describes what a path leads to, so the kind is never Symlink.
	Stat(path string) (Entry, error)
	// ReadDir lists a folder by name. Links in it have the kind Symlink.
	ReadDir(path string) ([]Entry, error)
	// ReadFile returns a file's content, which the caller may change.
	ReadFile(path string) ([]byte, error)
}

// Snapshot is the repository at one commit. It is immutable, safe for
// concurrent use, and stays usable until its Source is closed.
type Snapshot struct {
	history *history
	commit  Commit
	root    node
}

// Commit returns the snapshot's commit, which is zero in a folder without any.
func (s *Snapshot) Commit() Commit { return s.commit }

// Stat implements Files.
func (s *Snapshot) Stat(name string) (Entry, error) {
	n, err := s.find(name)
	if err != nil {
		return Entry{}, err
	}
	id, err := n.id()
	if err == nil && n != s.root && isEmptyFolder(id) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return Entry{}, fileError(name, err)
	}
	return Entry{Name: path.Base(name), Kind: kindOf(n.mode()), ID: id.String()}, nil
}

// ReadDir implements Files.
func (s *Snapshot) ReadDir(name string) ([]Entry, error) {
	n, err := s.findKind(name, Dir, "is a file, not a folder")
	if err != nil {
		return nil, err
	}
	listed, err := n.list()
	if err == nil && n != s.root && len(listed) == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fileError(name, err)
	}
	entries := make([]Entry, len(listed))
	for i, e := range listed {
		entries[i] = Entry{Name: e.Name, Kind: kindOf(e.Mode), ID: e.Hash.String()}
	}
	return entries, nil
}

// ReadFile implements Files.
func (s *Snapshot) ReadFile(name string) ([]byte, error) {
	n, err := s.findKind(name, File, "is a folder, not a file")
	if err != nil {
		return nil, err
	}
	data, err := n.content()
	if err != nil {
		return nil, fileError(name, err)
	}
	if len(data) < 1024 && bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/")) {
		return nil, failure.New(failure.Source, "is a Git LFS pointer, and kedge doesn't fetch from LFS").At(name, 0).
			WithHint("commit the file itself: git lfs untrack it, then git add --renormalize")
	}
	return data, nil
}

// RealPath returns the path that name leads to, without links.
func (s *Snapshot) RealPath(name string) (string, error) {
	trail, err := s.follow(name)
	return trail.path(), err
}

func (s *Snapshot) findKind(name string, want Kind, otherwise string) (node, error) {
	n, err := s.find(name)
	if err != nil {
		return nil, err
	}
	switch kindOf(n.mode()) {
	case want:
		return n, nil
	case Submodule:
		return nil, submoduleError(name)
	default:
		return nil, fileError(name, errors.New(otherwise))
	}
}

func (s *Snapshot) find(name string) (node, error) {
	trail, err := s.follow(name)
	if err != nil {
		return nil, err
	}
	return trail[len(trail)-1].node, nil
}

func (s *Snapshot) follow(name string) (trail, error) {
	links := 0
	trail, err := append(make(trail, 0, 8), step{node: s.root}).follow(path.Clean(name), &links)
	if err != nil {
		return nil, fileError(name, err)
	}
	return trail, nil
}

// trail is the way from the root to a node, without links.
type trail []step

type step struct {
	name string
	node node
}

func (t trail) path() string {
	var joined string
	for _, step := range t {
		joined = path.Join(joined, step.name)
	}
	return joined
}

var errOutside = errors.New("leads out of the repository")

func (t trail) follow(relative string, links *int) (trail, error) {
	for name := range strings.SplitSeq(relative, "/") {
		if name == "" || name == "." {
			continue
		}
		folder := t[len(t)-1].node
		switch kind := kindOf(folder.mode()); {
		case kind == Submodule:
			return nil, submoduleError(t.path())
		case kind != Dir:
			return nil, fs.ErrNotExist
		case name == ".." && len(t) == 1:
			return nil, errOutside
		case name == "..":
			t = t[:len(t)-1]
			continue
		}
		child, err := folder.child(name)
		if err != nil {
			return nil, err
		}
		if child == nil {
			return nil, fs.ErrNotExist
		}
		if kindOf(child.mode()) != Symlink {
			t = append(t, step{name, child})
		} else if t, err = t.followLink(name, child, links); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t trail) followLink(name string, link node, links *int) (trail, error) {
	content, err := link.content()
	if err != nil {
		return nil, err
	}
	target := string(content)
	broken := func(why string) error {
		return failure.New(failure.Source, "is a symbolic link to %.200q, which %s", target, why).At(path.Join(t.path(), name), 0)
	}
	if *links++; *links > maxLinks {
		return nil, broken("leads in a circle")
	}
	if path.IsAbs(target) {
		return nil, broken(errOutside.Error())
	}
	followed, err := slices.Clone(t).follow(target, links)
	switch {
	case errors.Is(err, errOutside):
		return nil, broken(errOutside.Error())
	case errors.Is(err, fs.ErrNotExist):
		return nil, broken("doesn't exist")
	}
	return followed, err
}

func submoduleError(name string) error {
	return failure.New(failure.Source, "is a Git submodule, and kedge doesn't fetch submodules").At(name, 0).
		WithHint("commit its files here, or take the chart from a Helm repository or an OCI registry")
}

func fileError(name string, err error) error {
	if _, placed := errors.AsType[*failure.Error](err); placed {
		return err
	}
	if errors.Is(err, objects.ErrTooLarge) {
		return failure.New(failure.Source, "is %w", objects.ErrTooLarge).At(name, 0)
	}
	if errors.Is(err, objects.ErrMissing) {
		return failure.New(failure.Source, "%w", err).At(name, 0).WithHint("a partial clone lacks files until Git fetches them")
	}
	return &failure.Error{Stage: failure.Source, File: name, Err: err, Temporary: errors.Is(err, objects.ErrCorrupt)}
}
