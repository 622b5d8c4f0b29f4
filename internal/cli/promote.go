package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/promote"
)

func newPromoteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote FROM TO [RELEASE...]",
		Short: "Commit one environment's chart versions and version.yaml to another",
		Long: `Commit FROM's chart name, version and digest and its version.yaml to TO, and move
TO's pin, if it has one, to the commit that FROM reads. values.yaml and secrets
are never copied. Nothing is committed unless TO then renders.

Without names this covers the releases that both environments have. A release
that TO lacks is added only when it is named.`,
		Example: `  kedge promote staging prod --dry-run
  kedge promote staging prod web --push
  kedge promote staging prod --from-context staging-cluster --pr`,
		Args: cobra.MinimumNArgs(2),
	}
	change := a.addChangeFlags(cmd, true)
	var request promote.Promotion
	var source promote.Cluster
	var kube kubeFlags
	flags := cmd.Flags()
	flags.BoolVar(&request.Force, "force", false, "promote even inputs that were rolled back in TO")
	flags.StringVar(&kube.context, "from-context", "", "first check in this kubeconfig `context` that FROM is deployed, healthy and free of drift")
	flags.StringVar(&kube.kubeconfig, "kubeconfig", "", "kubeconfig `file` for --from-context (default: $KUBECONFIG or ~/.kube/config)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		for i, arg := range args {
			args[i] = strings.TrimSuffix(arg, "/") // as shells complete a folder
			if strings.Contains(args[i], "/") {
				return usageError(cmd, fmt.Errorf("%q: name environments and releases apart, as in kedge promote staging prod web", arg))
			}
		}
		request.From, request.To, request.Releases = args[0], args[1], args[2:]
		if flags.Changed("from-context") {
			if source.Client, err = kube.client(); err != nil {
				return err
			}
			source.Name, request.Source = change.cluster, &source
		}
		return change.run(cmd.Context(), func(ctx context.Context, planner *promote.Planner, repo environment.Repository) (*promote.Plan, error) {
			return planner.Promote(ctx, repo, request)
		})
	}
	return cmd
}
