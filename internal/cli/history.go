package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kedge/internal/failure"
	"kedge/internal/revision"
)

type historyEntry struct {
	Environment  string          `json:"environment"`
	Release      string          `json:"release"`
	Namespace    string          `json:"namespace"`
	Name         string          `json:"name"`
	Revision     int             `json:"revision"`
	Status       revision.Status `json:"status"`
	Created      time.Time       `json:"created"`
	Commit       string          `json:"commit,omitempty"`
	Chart        string          `json:"chart,omitempty"`
	ChartVersion string          `json:"chartVersion,omitempty"`
	ChartDigest  string          `json:"chartDigest,omitempty"`
	Description  string          `json:"description"`
	Stage        failure.Stage   `json:"stage,omitempty"`
	Cause        string          `json:"cause,omitempty"`
}

func newHistoryCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [TARGET]",
		Short: "List the revisions of a release, an environment or all of them",
		Example: `  kedge history prod/web
  kedge history prod -o json`,
		Args: cobra.MaximumNArgs(1),
	}
	targets, out := addRecordFlags(cmd), a.addOutputFlag(cmd, "table")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := parseOptionalTarget(args)
		if err != nil {
			return err
		}
		entries := []historyEntry{}
		err = targets.withDeployed(cmd.Context(), a, target, func(d *deployed) error {
			more, err := historyOf(cmd.Context(), d)
			entries = append(entries, more...)
			return err
		})
		if err != nil {
			return err
		}
		return out.printText(entries, historyTable(entries))
	}
	return cmd
}

func historyOf(ctx context.Context, d *deployed) ([]historyEntry, error) {
	histories, err := d.histories(ctx)
	var entries []historyEntry
	for _, folder := range slices.Sorted(maps.Keys(histories)) {
		for _, r := range histories[folder] {
			entries = append(entries, historyEntry{
				Environment: d.target.Environment, Release: folder, Namespace: r.Namespace, Name: r.Name, Revision: r.Number,
				Status: r.Status, Created: r.Created, Commit: r.Commit, Chart: r.ChartName, ChartVersion: r.ChartVersion,
				ChartDigest: r.ChartDigest, Description: describeRevision(r), Stage: r.Stage, Cause: r.Cause,
			})
		}
	}
	return entries, err
}

func describeRevision(r revision.Revision) string {
	what := cmp.Or(string(r.Operation), "made by Helm")
	if r.Restores != 0 {
		what = fmt.Sprintf("restores revision %d", r.Restores)
	}
	switch {
	case r.Stage != "":
		return fmt.Sprintf("%s: [%s] %s", what, r.Stage, r.Cause)
	case r.Cause != "":
		return what + ": " + r.Cause
	default:
		return what
	}
}

func historyTable(entries []historyEntry) string {
	if len(entries) == 0 {
		return "No revisions.\n"
	}
	rows := [][]string{{"RELEASE", "REVISION", "STATUS", "CREATED", "COMMIT", "CHART", "DIGEST", "DESCRIPTION"}}
	for _, e := range entries {
		rows = append(rows, []string{
			e.Environment + "/" + e.Release, strconv.Itoa(e.Revision), string(e.Status), e.Created.Local().Format(time.DateTime),
			fmt.Sprintf("%.7s", e.Commit), strings.TrimSpace(e.Chart + " " + e.ChartVersion), fmt.Sprintf("%.19s", e.ChartDigest), e.Description,
		})
	}
	return table(rows)
}
