package cli

import (
	"github.com/spf13/cobra"

	"kedge/internal/buildinfo"
)

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "kedge",
		Short: "Keep a Kubernetes cluster equal to a folder in Git",
		Long: `kedge keeps a Kubernetes cluster equal to a folder in Git.

A TARGET is an environment (prod) or one of its releases (prod/web).
Results go to standard output, progress and logs to standard error.`,
		Example: `  kedge check
  kedge diff prod
  kedge run prod --repo https://git.example.com/shop/deploy.git`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	logs := addLogFlags(root)
	root.PersistentPreRunE = func(*cobra.Command, []string) error { return logs.start(a) }
	root.SetFlagErrorFunc(usageError)
	groupFlagsInHelp(root)
	root.SetVersionTemplate("kedge {{.Version}}\n")

	addGroup(root, "Deploy:", []*cobra.Command{
		newRunCommand(a),
		newSyncCommand(a),
		newSuspendCommand(a),
		newResumeCommand(a),
	})
	addGroup(root, "Review before merging:", []*cobra.Command{
		newRenderCommand(a),
		newCheckCommand(a),
		newDiffCommand(a),
		newValuesCommand(a),
	})
	addGroup(root, "See what runs:", []*cobra.Command{
		newStatusCommand(a),
		newUICommand(a),
		newHistoryCommand(a),
		newDriftCommand(a),
	})
	addGroup(root, "Change the repository:", []*cobra.Command{
		newPromoteCommand(a),
		newRollbackCommand(a),
		newPinCommand(a),
		newUnpinCommand(a),
		newInitCommand(a),
		newAddCommand(a),
	})
	addGroup(root, "Move in and out:", []*cobra.Command{
		newInstallCommand(a),
		newDisownCommand(a),
		newImportCommand(a),
	})
	root.AddCommand(newVersionCommand(a))
	return root
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		if cmd.Args != nil {
			cmd.Args = namingArguments(cmd.Args)
		}
		acceptKubeFlags(cmd)
		root.AddCommand(cmd)
	}
}
