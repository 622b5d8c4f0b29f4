package gitwrite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// folder is the branches of a repository on this machine.
type folder struct {
	git
	source  *gitsource.Source
	current *gitsource.Snapshot
}

func (f *folder) head(ctx context.Context, _ string) (*gitsource.Snapshot, error) {
	return f.source.Fetch(ctx)
}

func (f *folder) advance(ctx context.Context, branch string, _ *gitsource.Snapshot, d *draft) error {
	if err := f.store(ctx, d); err != nil {
		return err
	}
	return f.fastForward(ctx, branch, d.last)
}

// fastForward moves the branch, and the files too if it is checked out. Other
// files keep their edits, staged or not.
func (f *folder) fastForward(ctx context.Context, branch, commit string) error {
	checkedOut, err := f.run(ctx, nil, "branch", "--show-current")
	if err != nil {
		return err
	}
	if f.source.WorkTree() == "" || checkedOut != branch {
		// Unlike update-ref, this refuses a branch that another work tree has checked out.
		_, err := f.run(ctx, nil, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", ".", commit+":refs/heads/"+branch)
		return err
	}
	changed, err := f.run(ctx, nil, "diff-tree", "-r", "-z", "--name-only", "HEAD", commit)
	if err != nil {
		return err
	}
	files := strings.FieldsFunc(changed, func(r rune) bool { return r == 0 })
	edited, err := f.uncommitted(ctx, files...)
	if err != nil {
		return err
	}
	for _, file := range files {
		if slices.Contains(edited, file) {
			return failure.New(failure.Source, "has uncommitted edits, and kedge would have to change it").At(file, 0).
				WithHint("commit or stash them first; nothing was changed")
		}
	}
	_, err = f.run(ctx, nil, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", commit)
	return err
}

// uncommitted lists the files that are edited, staged or untracked. Given
// files of interest, it may leave out others, which spares git a look at the whole work tree.
func (f *folder) uncommitted(ctx context.Context, ofInterest ...string) ([]string, error) {
	const mostArguments = 100
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"}
	if len(ofInterest) <= mostArguments {
		for _, file := range ofInterest {
			args = append(args, ":(top,literal)"+file)
		}
	}
	status, err := f.run(ctx, nil, args...)
	var files []string
	for entry := range strings.SplitSeq(status, "\x00") {
		if len(entry) > len("XY ") {
			files = append(files, entry[len("XY "):])
		}
	}
	return files, err
}

// uncommittedNote explains why an edit that the user can see led to nothing.
func (f *folder) uncommittedNote(ctx context.Context) []string {
	if edited, _ := f.uncommitted(ctx); len(edited) > 0 { // a bare repository has none
		return []string{"only commits count, and the folder has uncommitted edits"}
	}
	return nil
}

// edit expects a source that shows the files on disk, so that edits already in them stay.
func (f *folder) edit(ctx context.Context, plan Plan) (*Result, error) {
	checkedOut, err := f.run(ctx, nil, "branch", "--show-current")
	if err != nil {
		return nil, err
	}
	if f.source.WorkTree() == "" || checkedOut != f.source.Branch() {
		return nil, failure.New(failure.Source, "branch %s is not checked out, so it has no files to edit", f.source.Branch()).
			WithHint("add --commit, --push or --pr")
	}
	change, err := plan(ctx, f.current)
	if err != nil || change == nil {
		return &Result{Base: f.current}, err
	}
	for name, content := range change.Files {
		if file := filepath.Join(f.dir, name); content == nil {
			err = errors.Join(err, os.Remove(file))
		} else {
			err = errors.Join(err, os.WriteFile(file, content, 0o644))
		}
	}
	return &Result{Change: change, Base: f.current}, err
}
