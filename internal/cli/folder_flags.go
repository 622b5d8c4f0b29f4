package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource/remote"
)

// addFolderFlags is addRepoFlags for commands that write files into a folder.
func addFolderFlags(cmd *cobra.Command) *repoFlags {
	f := &repoFlags{}
	cmd.Flags().StringVar(&f.url, "repo", "", "`folder` of the repository (default: the current one)")
	cmd.Flags().StringVar(&f.path, "path", "", "`folder` in the repository that holds environments/")
	return f
}

func (f *repoFlags) requireFolder() error {
	if remote.IsURL(f.url) {
		return failure.New(failure.Config, "this command writes files, so --repo must be a folder").WithHint("clone the repository and run it there")
	}
	return nil
}

// withWorkTree runs work on a repository that has files on disk, uncommitted edits included.
func (f *repoFlags) withWorkTree(ctx context.Context, a *app, work func(repository environment.Repository, workTree string) error) error {
	if err := f.requireFolder(); err != nil {
		return err
	}
	source, repository, err := f.open(ctx, a, withEdits)
	if err != nil {
		return err
	}
	defer source.Close()
	if source.WorkTree() == "" {
		return failure.New(failure.Config, "the repository has no work tree to write to").WithHint("clone it and run the command there")
	}
	return work(repository, source.WorkTree())
}

// rootOnDisk is the folder that holds environments/, or is to, as the other commands will find it.
func (f *repoFlags) rootOnDisk(a *app) string {
	source, err := f.openSource(a, withEdits)
	if err == nil {
		defer source.Close()
	}
	if err != nil || source.WorkTree() == "" { // it may not exist yet
		return filepath.Join(cmp.Or(f.url, "."), f.path)
	}
	return filepath.Join(source.WorkTree(), f.root(source))
}
