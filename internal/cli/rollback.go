package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/promote"
)

// shortestHash is how Git abbreviates. A shorter number after --to is a revision.
const shortestHash = 7

func newRollbackCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback ENV/RELEASE",
		Short: "Commit a release's previous chart and values",
		Long: `Commit the chart and values that a release had before its last change. Run it
again to go further back. The commit touches no other release: a change to a
shared chart or values file is undone for this one by a pin.

Settings and sops files stay as they are, unless asked for. The commit passes a
closed sync window.`,
		Example: `  kedge rollback prod/web --push
  kedge rollback prod/web --to 12 --dry-run
  kedge rollback prod/web --to 9fceb02 --secrets --pr`,
		Args: cobra.ExactArgs(1),
	}
	change, kube := a.addChangeFlags(cmd, true), addKubeFlags(cmd)
	var request promote.Rollback
	flags := cmd.Flags()
	flags.StringVar(&request.To, "to", "", "`revision` from kedge history, or commit, to restore")
	flags.BoolVar(&request.Scope.Settings, "settings", false, "restore the rest of release.yaml too")
	flags.BoolVar(&request.Scope.Secrets, "secrets", false, "restore the sops files in the release's folder too")
	flags.BoolVar(&request.Force, "force", false, "commit without checking that the result renders")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Target, err = parseReleaseTarget(args[0]); err != nil {
			return err
		}
		if request.To == "" && flags.Changed("to") { // an unset variable in a script must not pick another state
			return usageError(cmd, errors.New("--to is empty"))
		}
		return change.run(cmd.Context(), func(ctx context.Context, planner *promote.Planner, repo environment.Repository) (*promote.Plan, error) {
			if number, err := strconv.Atoi(request.To); err == nil && len(request.To) < shortestHash {
				client, err := kube.client()
				if err != nil {
					return nil, err
				}
				if request.To, err = promote.RevisionCommit(ctx, client, repo, request.Target, number); err != nil {
					return nil, err
				}
			}
			return planner.Rollback(ctx, repo, &request)
		})
	}
	return cmd
}
