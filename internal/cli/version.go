package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"kedge/internal/buildinfo"
)

func newVersionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  kedge version\n  kedge version -o json",
		Args:    cobra.NoArgs,
	}
	out := a.addOutputFlag(cmd, "text")
	cmd.RunE = func(*cobra.Command, []string) error {
		info := buildinfo.Read()
		return out.printText(info, fmt.Sprintf("kedge %s (%s, %s)\n", info.Version, info.Go, info.Platform))
	}
	return cmd
}
