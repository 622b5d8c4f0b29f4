package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource/remote"
	"kedge/internal/scaffold"
)

func newInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [ENV...]",
		Short: "Start a repository, or add environments to one",
		Long: `Init creates environments, by default dev and prod, each promoted from the one
before it. A new repository also gets JSON Schemas for editors and a small
release to start from. Init changes no file that exists, and commits nothing.`,
		Example: `  kedge init
  kedge init dev staging prod --no-example
  kedge init --repo ~/deploy --path clusters`,
	}
	folder, out := addFolderFlags(cmd), a.addOutputFlag(cmd, "text")
	noExample := cmd.Flags().Bool("no-example", false, "create no chart and no release")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		if err := folder.requireFolder(); err != nil {
			return err
		}
		if len(names) == 0 {
			names = []string{"dev", "prod"}
		}
		dir := filepath.Join(cmp.Or(folder.url, "."), folder.path)
		files, err := scaffold.Init(os.DirFS(dir), names, !*noExample)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		return saveScaffold(out, dir, files, "kedge add "+names[0]+"/NAME adds a release, and kedge check validates them all")
	}
	return cmd
}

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
	defer source.Close() //nolint:errcheck // it was only read
	if source.WorkTree() == "" {
		return failure.New(failure.Config, "the repository has no work tree to write to").WithHint("clone it and run the command there")
	}
	return work(repository, source.WorkTree())
}

func saveScaffold(out *output, dir string, files scaffold.Files, next string) error {
	if err := scaffold.Save(dir, files); err != nil {
		return err
	}
	result := struct {
		Created []string `json:"created"`
	}{slices.Sorted(maps.Keys(files))}
	err := out.print(result, func(w io.Writer) error {
		for _, name := range result.Created {
			if _, err := fmt.Fprintln(w, "created", name); err != nil {
				return err
			}
		}
		return nil
	})
	out.app.stderr.printf("next: %s\n", next)
	return err
}
