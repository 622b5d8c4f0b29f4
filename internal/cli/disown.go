package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"kedge/internal/sync"
)

func newDisownCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disown ENV/RELEASE",
		Short: "Hand a release back to Helm",
		Long: `Hand a release back to Helm, so that a plain helm upgrade works.

Nothing is deleted or restarted. From then on kedge leaves the release alone,
whether its folder stays, says adopt: true, or is removed.`,
		Example: `  kedge disown prod/web`,
		Args:    cobra.ExactArgs(1),
	}
	targets, out := addRecordFlags(cmd), a.addOutputFlag(cmd, "text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := parseReleaseTarget(args[0])
		if err != nil {
			return err
		}
		return targets.withDeployed(cmd.Context(), a, target, func(d *deployed) error {
			histories, err := d.histories(cmd.Context())
			if err != nil {
				return err
			}
			key := histories[d.target.Release].Latest().Key
			if err := sync.Disown(cmd.Context(), d.client, d.env.ID, key); err != nil {
				return err
			}
			return out.printText(key, fmt.Sprintf("%s is now the Helm release %s in namespace %s. Its folder can be removed.\n", d.target, key.Name, key.Namespace))
		})
	}
	return cmd
}
