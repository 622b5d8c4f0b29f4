package cli

import (
	"github.com/spf13/cobra"

	"kedge/internal/check"
	"kedge/internal/environment"
	"kedge/internal/inputs"
)

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [TARGET...]",
		Short: "Validate and render every environment, offline",
		Long: `Find every error that shows without a cluster or a sops key: in the
files, the charts, their schemas and templates, and objects that two releases
claim. It covers each cluster of each environment, and sees uncommitted edits.

It warns of keys that a chart doesn't know and of numbers that lose digits, and
names the changes that pins hold back. Only errors make it exit with 1.`,
		Example: `  kedge check
  kedge check prod staging/web
  kedge check -o github --strict`,
	}
	repo, resolve, out := addRepoFlags(cmd), addOfflineResolverFlags(cmd), a.addOutputFlag(cmd, "text", "github")
	var options check.Options
	addCapabilityFlags(cmd, &options.Offline)
	strict := cmd.Flags().Bool("strict", false, "fail on warnings too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			target, err := environment.ParseTarget(arg)
			if err != nil {
				return err
			}
			options.Targets = append(options.Targets, target)
		}
		options.Cluster = resolve.cluster
		var report *check.Report
		err := resolve.withRepository(cmd.Context(), a, repo, func(repository environment.Repository, resolver *inputs.Resolver) (err error) {
			resolver.Renderer.Warm()
			report, err = check.Run(cmd.Context(), repository, resolver, options)
			return err
		})
		if err == nil {
			err = printCheck(a, out, report)
		}
		if err == nil && (report.Errors > 0 || *strict && report.Warnings > 0) {
			return errReported
		}
		return err
	}
	return cmd
}

func printCheck(a *app, out *output, report *check.Report) error {
	if out.format == "github" {
		return out.printText(report, report.Annotations(a.masker.Text))
	}
	return out.printText(report, report.Text())
}
