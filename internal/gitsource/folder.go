package gitsource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"kedge/internal/failure"
	"kedge/internal/gitsource/objects"
)

// folder is a repository on this machine. It is read in place and never written.
type folder struct {
	workTree  string // empty for a bare repository
	prefix    string // from the work tree to the folder that the user named
	commonDir string // what linked work trees share; empty outside Git
	objects   *objects.Store
	storage   *filesystem.Storage
	shallow   map[objects.Hash]bool
}

func openFolder(name string) (*folder, error) {
	dir, err := filepath.Abs(name)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil || !isDir(dir) { // it may be a mistyped URL, with a token before the @
		return nil, failure.New(failure.Source, "repository %q is neither a folder nor a URL", name[strings.LastIndex(name, "@")+1:])
	}
	for top := dir; ; top = filepath.Dir(top) {
		if gitDir := pointedTo(filepath.Join(top, ".git"), "gitdir:"); isGitDir(gitDir) {
			prefix := strings.Trim(filepath.ToSlash(strings.TrimPrefix(dir, top)), "/")
			return openGitDir(&folder{workTree: top, prefix: prefix}, gitDir)
		}
		if top == dir && isGitDir(dir) {
			return openGitDir(&folder{}, dir)
		}
		if top == filepath.Dir(top) {
			return &folder{workTree: dir}, nil
		}
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isGitDir(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "HEAD"))
	return err == nil && isDir(filepath.Join(commonDirOf(dir), "objects"))
}

func commonDirOf(gitDir string) string {
	file := filepath.Join(gitDir, "commondir")
	if dir := pointedTo(file, ""); dir != file {
		return dir
	}
	return gitDir
}

// pointedTo returns the path that a file holds after a label, or its own if it isn't such a file.
func pointedTo(file, label string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return file
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(data), label))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

func openGitDir(f *folder, gitDir string) (*folder, error) {
	f.commonDir = commonDirOf(gitDir)
	if isDir(filepath.Join(f.commonDir, "reftable")) {
		return nil, failure.New(failure.Source, "%s keeps its branches in a reftable, which kedge can't read", gitDir).
			WithHint("git refs migrate --ref-format=files")
	}
	f.storage = filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(f.commonDir)), nil)
	if config, err := f.storage.Config(); err == nil && config.Raw.Section("extensions").Option("objectformat") == "sha256" {
		return nil, failure.New(failure.Source, "%s uses SHA-256 object ids, which kedge can't read", gitDir)
	}
	shallow, err := f.storage.Shallow()
	if err != nil {
		return nil, err
	}
	f.shallow = map[objects.Hash]bool{}
	for _, id := range shallow {
		f.shallow[id] = true
	}
	f.objects = objects.Open(f.commonDir)
	return f, nil
}

func (f *folder) close() error {
	if f.objects != nil {
		f.objects.Close()
	}
	return nil
}

func (f *folder) isShallow(commit objects.Hash) bool { return f.shallow[commit] }

func (f *folder) lookup(name string) (objects.Hash, bool) {
	refName := plumbing.ReferenceName(name)
	if name != "HEAD" && (!strings.HasPrefix(name, "refs/") || refName.Validate() != nil) {
		return objects.Hash{}, false
	}
	ref, err := storer.ResolveReference(f.storage, refName)
	if err != nil {
		return objects.Hash{}, false
	}
	return ref.Hash(), true
}

// checkedOut names the branch that HEAD is on, if any.
func (f *folder) checkedOut() string {
	if f.storage == nil {
		return ""
	}
	head, err := f.storage.Reference(plumbing.HEAD)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(head.Target().String(), "refs/heads/")
}

var errNoCommit = errors.New("has no commit yet")

func (f *folder) head(_ context.Context, branch string) (head, error) {
	if f.storage == nil {
		return head{}, failure.New(failure.Source, "%s is not in a Git repository, so it %w", f.workTree, errNoCommit).
			WithHint("run it in your repository, or name that with --repo; a new one needs git init and a commit")
	}
	if current := f.checkedOut(); branch == "" || branch == current {
		if id, found := f.lookup("HEAD"); found {
			return head{id: id, branch: current}, nil
		}
		return head{branch: current}, failure.New(failure.Source, "branch %s of %s %w", current, f.commonDir, errNoCommit).
			WithHint("only commits are deployed: commit, or name another branch with --branch")
	}
	for _, under := range []string{"refs/heads/", "refs/remotes/origin/"} {
		if id, found := f.lookup(under + branch); found {
			return head{id: id, branch: branch}, nil
		}
	}
	return head{}, fmt.Errorf("%s has no branch %q", f.commonDir, branch)
}

// onDisk returns a new look at the work tree, whose checked-out commit has the given root or none.
func (f *folder) onDisk(committed node) *diskNode {
	root := func(useIgnore bool, ignored []gitignore.Pattern) *diskNode {
		return &diskNode{path: f.workTree, fileMode: filemode.Dir, committed: committed, useIgnore: useIgnore, ignored: ignored}
	}
	if f.storage == nil {
		return root(false, nil)
	}
	ignoring := root(true, readIgnoreFile(filepath.Join(f.commonDir, "info", "exclude"), nil))
	if _, err := (&Snapshot{root: ignoring}).find(f.prefix); err != nil {
		return root(false, nil) // the user named a folder that the repository around it ignores
	}
	return ignoring
}
