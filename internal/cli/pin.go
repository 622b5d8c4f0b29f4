package cli

import (
	"context"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/promote"
)

func newPinCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin TARGET [COMMIT]",
		Short: "Hold back changes to shared charts and values until they are promoted",
		Long: `Set pin in release.yaml, so that a release reads files outside its environment's
folder from that commit. kedge promote moves the pin from then on.

Without COMMIT, releases that have no pin get the current commit, which changes
nothing in the cluster. The files are edited and not committed, unless asked for.`,
		Example: "  kedge pin prod\n  kedge pin prod/web 9fceb02 --push",
		Args:    cobra.RangeArgs(1, 2),
	}
	change := a.addChangeFlags(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return change.repin(cmd.Context(), args[0], promote.Pinning{Commit: append(args, "")[1]})
	}
	return cmd
}

func newUnpinCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unpin TARGET",
		Short: "Let releases follow shared charts and values again",
		Long: `Remove pin from release.yaml, and name the changes that it held back. The files
are edited and not committed, unless asked for.`,
		Example: "  kedge unpin prod/web\n  kedge unpin prod --pr",
		Args:    cobra.ExactArgs(1),
	}
	change := a.addChangeFlags(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return change.repin(cmd.Context(), args[0], promote.Pinning{Remove: true})
	}
	return cmd
}

func (f *changeFlags) repin(ctx context.Context, target string, request promote.Pinning) (err error) {
	if request.Target, err = environment.ParseTarget(target); err != nil {
		return err
	}
	return f.run(ctx, func(ctx context.Context, planner *promote.Planner, repo environment.Repository) (*promote.Plan, error) {
		return planner.Pin(ctx, repo, request)
	})
}
