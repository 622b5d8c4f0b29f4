package cli

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/agent"
	"kedge/internal/environment"
	"kedge/internal/state"
	"kedge/internal/sync"
)

func newSyncCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync TARGET",
		Short: "Bring an environment or a release up to the last commit, and wait",
		Long: `Deploy the last commit, repair drift, and wait until each release is ready or has failed.

Edits that are not committed are left out. Where an agent holds the lease, that
agent does the work, from its own repository and with its own keys and rights.`,
		Example: `  kedge sync dev
  kedge sync prod/web --force
  kedge sync prod --repo https://git.example.com/shop/deploy.git -o json`,
		Args: cobra.ExactArgs(1),
	}
	engine, out := addEngineFlags(cmd), a.addOutputFlag(cmd, "table")
	var options agent.SyncOptions
	cmd.Flags().BoolVar(&options.Force, "force", false, "render anew, and try failed releases again")
	cmd.Flags().BoolVar(&options.ConfirmDelete, "confirm-delete", false, "let through the uninstalls that the deletion brake holds")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Target, err = environment.ParseTarget(args[0]); err != nil {
			return err
		}
		outcome, err := runSync(cmd.Context(), a, engine, options)
		if cmd.Context().Err() != nil {
			return errors.New("interrupted; the agent or the next sync finishes what was begun")
		}
		if err != nil {
			return err
		}
		return printOutcome(a, out, outcome)
	}
	return cmd
}

func runSync(ctx context.Context, a *app, f *engineFlags, options agent.SyncOptions) (*agent.Outcome, error) {
	config, err := f.settings(a, []string{options.Target.Environment})
	if err != nil {
		return nil, err
	}
	if config.Kube, err = f.kube.config(); err != nil {
		return nil, err
	}
	if a.stderr.isTerminal() {
		line := startProgress(a.stderr)
		defer line.stop()
		options.Progress = line.update
	}
	if id := agentWithoutRepository(ctx, a, f, config, options.Target.Environment); id != "" {
		return agent.Ask(ctx, config, id, options)
	}
	done, err := f.open(a, &config)
	if err != nil {
		return nil, err
	}
	defer done()
	if config.Source.WorkTree() != "" {
		if edited := editedFolders(ctx, a, f.repo, options.Target); len(edited) > 0 {
			a.warn("only commits are deployed, and there are uncommitted edits in %s", strings.Join(edited, ", "))
		}
	}
	return agent.Sync(ctx, config, options)
}

// editedFolders returns those of the target's usual folders that differ from the last commit.
// What can't be read is left for the sync to report.
func editedFolders(ctx context.Context, a *app, flags *repoFlags, target environment.Target) []string {
	source, repo, err := flags.open(ctx, a, withEdits)
	if err != nil {
		return nil
	}
	defer func() { _ = source.Close() }() // only read from
	committed, err := repo.Snapshot.At(repo.Snapshot.Commit().Hash)
	if err != nil {
		return nil
	}
	folders := []string{path.Join(repo.Dir(target.Environment), target.Release), path.Join(repo.Root, "base", target.Release), path.Join(repo.Root, "charts")}
	return slices.DeleteFunc(folders, func(folder string) bool {
		onDisk, _ := repo.Snapshot.Stat(folder) // what is absent has no id
		inGit, _ := committed.Stat(folder)
		return onDisk.ID == inGit.ID
	})
}

// agentWithoutRepository returns the environment's id if no repository is at hand and an agent is.
func agentWithoutRepository(ctx context.Context, a *app, f *engineFlags, config agent.Config, name string) string {
	if f.repo.url != "" {
		return ""
	}
	repo, done := (&recordFlags{repo: f.repo}).tryRepository(ctx, a, withEdits)
	if done(); repo != nil {
		return ""
	}
	// On any failure the sync goes its usual way, and reports the missing repository.
	id, err := recordedID(ctx, config.Kube, config.StateNamespace, name)
	if err != nil {
		return ""
	}
	store, err := state.NewStore(config.Kube, config.StateNamespace, id)
	if err != nil {
		return ""
	}
	if holder, _ := store.Holder(ctx); holder == nil || holder.Role != state.RoleAgent {
		return ""
	}
	return id
}

func printOutcome(a *app, out *output, outcome *agent.Outcome) error {
	var rows [][]string
	if len(outcome.Releases) > 0 {
		rows = append(rows, []string{"RELEASE", "STATE", "REVISION", "COMMIT", "CHART"})
	}
	for _, s := range outcome.Releases {
		rows = append(rows, statusCells(s))
	}
	err := out.printText(outcome, table(rows))
	for _, s := range outcome.Releases {
		if notes := statusNotes(s); notes != "" && (s.State != sync.Deployed || len(s.Kept) > 0) {
			a.stderr.printf("%s", notes)
		}
	}
	if outcome.Error != "" {
		a.stderr.printf("%s: %s\n", outcome.Environment, outcome.Error)
	}
	if err == nil && outcome.Failed {
		return errReported
	}
	return err
}
