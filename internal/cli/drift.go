package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"kedge/internal/drift"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/report"
	"kedge/internal/sync"
)

func newDriftCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift TARGET",
		Short: "Show what differs from the stored revisions, and which tool did it",
		Long: `Show what differs from the stored revisions, and which tool did it.

It changes nothing and needs no sops key. It exits 0 if nothing differs, 1 if
something does, and 2 on an error. What an agent has repaired already is in its
reports: --last prints the latest.`,
		Example: `  kedge drift prod
  kedge drift prod/web -o json
  kedge drift prod --last -o markdown`,
		Args: cobra.ExactArgs(1),
	}
	targets, out := addRecordFlags(cmd), a.addOutputFlag(cmd, report.Table, report.Markdown)
	last := cmd.Flags().Bool("last", false, "print the agent's latest report instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := environment.ParseTarget(args[0])
		if err != nil {
			return err
		}
		return targets.withDeployed(cmd.Context(), a, target, func(d *deployed) error {
			if *last {
				return printLastReport(cmd.Context(), out, d)
			}
			findings, problem := openFindings(cmd.Context(), a, d)
			if problem != nil && len(findings) == 0 {
				return problem
			}
			if d.record.Environment == "" {
				a.warn("%s", neverSynced(d.target.Environment))
			}
			err := out.print(findings, func(w io.Writer) error { return report.WriteFindings(w, out.format, findings) })
			return comparisonResult(len(findings) > 0, err, problem)
		})
	}
	return comparing(cmd)
}

// openFindings looks at the cluster, and adds what only the agent knows: which repairs it has given up.
func openFindings(ctx context.Context, a *app, d *deployed) ([]drift.Finding, error) {
	findings, err := sync.Inspect(ctx, d.client, d.env, d.target.Release, a.masker, d.record.Releases...)
	if len(findings) == 0 {
		return []drift.Finding{}, err
	}
	record, recordErr := d.store.Drift(ctx)
	if recordErr != nil {
		a.warn("the agent's drift record can't be read: %v", recordErr)
		return findings, err
	}
	for _, known := range record.Open {
		for i, found := range findings {
			if found.Action == drift.Reported && found.Object == known.Object && found.Field == known.Field && found.Writer == known.Writer {
				findings[i].Action, findings[i].Detail = known.Action, known.Detail
			}
		}
	}
	return findings, err
}

func printLastReport(ctx context.Context, out *output, d *deployed) error {
	last, err := d.store.LastReport(ctx)
	if err != nil {
		return err
	}
	if last == nil {
		return failure.New("", "no report has been made for %s", d.target.Environment).WithHint("set drift.schedule in environment.yaml")
	}
	if d.target.Release != "" {
		last = last.About(d.target.Release)
	}
	err = out.print(last, func(w io.Writer) error { return report.Write(w, out.format, last) })
	return comparisonResult(last.Totals.Open+last.Totals.Conflicts > 0, err)
}
