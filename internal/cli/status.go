package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/state"
	"kedge/internal/suspension"
	"kedge/internal/sync"
)

type statusResult struct {
	Environments []environmentStatus `json:"environments"`
}

type environmentStatus struct {
	state.Summary
	// Holder is who has the lease, if anybody has renewed it lately.
	Holder      *state.Holder   `json:"holder,omitempty"`
	Suspensions suspension.List `json:"suspensions,omitempty"`
	Releases    []releaseStatus `json:"releases"`
}

type releaseStatus struct {
	sync.Status
	Suspended bool   `json:"suspended,omitempty"`
	Pin       string `json:"pin,omitempty"`
	// HeldBack lists the files whose changes the pin holds back.
	HeldBack []string `json:"heldBack,omitempty"`
}

func newStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [TARGET]",
		Short: "Show each release's state, commit, chart and cause of failure",
		Long: `Show what the agent or the last sync recorded in the cluster.

With a repository at hand, this covers its environments, and adds releases that
were never synced and what pins hold back. Without one it covers the whole cluster.`,
		Example: "  kedge status\n  kedge status prod/web\n  kedge status prod -o json\n  kedge status --matrix",
		Args:    cobra.MaximumNArgs(1),
	}
	records, out := addRecordFlags(cmd), a.addOutputFlag(cmd, "table")
	matrix := cmd.Flags().Bool("matrix", false, "show releases by environments and what waits for promotion, from Git alone")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := parseOptionalTarget(args)
		if err != nil {
			return err
		}
		if *matrix {
			return showMatrix(cmd.Context(), a, records.repo, target, out)
		}
		result, err := readStatus(cmd.Context(), a, records, target)
		if err != nil {
			return err
		}
		return out.printText(result, statusText(result))
	}
	return cmd
}

func readStatus(ctx context.Context, a *app, f *recordFlags, target environment.Target) (statusResult, error) {
	repo, done := f.tryRepository(ctx, a, withEdits)
	defer done()
	result := statusResult{Environments: []environmentStatus{}}
	stores, err := f.stores(ctx, repo, target.Environment)
	if err != nil {
		return result, err
	}
	for _, store := range stores {
		status, err := readEnvironmentStatus(ctx, store, repo, target)
		if err != nil {
			return result, err
		}
		result.Environments = append(result.Environments, status)
	}
	return result, nil
}

func readEnvironmentStatus(ctx context.Context, store *state.Store, repo *environment.Repository, target environment.Target) (environmentStatus, error) {
	record, err := store.Status(ctx)
	if err != nil {
		return environmentStatus{}, err
	}
	status := environmentStatus{Summary: record.Summary}
	if status.Environment == "" {
		status.Environment = target.Environment
	}
	if status.Suspensions, err = store.Suspensions(ctx); err != nil {
		return status, err
	}
	status.Holder = store.LiveHolder(ctx)
	var env *environment.Environment
	if repo != nil {
		env, _ = environment.NewLoader().Load(*repo, status.Environment, status.Cluster) // its faults are check's to report
	}
	status.Releases = joinReleases(record.Releases, env, target.Release)
	for i, r := range status.Releases {
		_, status.Releases[i].Suspended = status.Suspensions.Covering(r.Release)
	}
	if target.Release == "" {
		return status, nil
	}
	status.Suspensions = status.Suspensions.About(target.Release)
	if len(status.Releases) == 0 {
		return status, unknownRelease(env, target)
	}
	return status, nil
}

// joinReleases adds to the recorded statuses what Git knows; env may be nil.
func joinReleases(recorded []sync.Status, env *environment.Environment, only string) []releaseStatus {
	releases, index := []releaseStatus{}, map[string]int{}
	for _, s := range recorded {
		if only == "" || s.Release == only {
			index[s.Release], releases = len(releases), append(releases, releaseStatus{Status: s})
		}
	}
	if env == nil {
		return releases
	}
	for _, r := range env.Releases {
		if only != "" && r.Folder != only {
			continue
		}
		i, known := index[r.Folder]
		if !known {
			pending := sync.Status{Environment: env.Name, Release: r.Folder, Namespace: r.Namespace, Name: r.Name, State: sync.Pending}
			i, releases = len(releases), append(releases, releaseStatus{Status: pending})
		}
		releases[i].Pin, releases[i].HeldBack = r.Pin, env.HeldBack(r)
	}
	slices.SortFunc(releases, func(a, b releaseStatus) int { return strings.Compare(a.Release, b.Release) })
	return releases
}
