package cli

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/failure"
	"kedge/internal/scaffold"
)

func newInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [ENV...]",
		Short: "Start a repository, or add environments to one",
		Long: `Create environments, by default dev and prod, each promoted from the one
before it. A new repository also gets JSON Schemas for editors and a small
release to start from. It changes no file that exists, and commits nothing.`,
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
		dir := folder.rootOnDisk(a)
		if len(names) == 0 {
			if existing, _ := filepath.Glob(filepath.Join(dir, "environments", "[^.]*")); len(existing) > 0 {
				return failure.New(failure.Config, "environment %s exists already; nothing was written", filepath.Base(existing[0])).
					WithHint("kedge init NAME adds another")
			}
			names = []string{"dev", "prod"}
		}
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

func saveScaffold(out *output, dir string, files scaffold.Files, next string) error {
	if err := scaffold.Save(dir, files); err != nil {
		return err
	}
	result := struct {
		Created []string `json:"created"`
	}{slices.Sorted(maps.Keys(files))}
	var text strings.Builder
	for _, name := range result.Created {
		text.WriteString("created " + name + "\n")
	}
	err := out.printText(result, text.String())
	out.app.stderr.printf("next: %s\n", next)
	return err
}
