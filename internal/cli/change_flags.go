package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/forge"
	"kedge/internal/gitsource"
	"kedge/internal/gitsource/remote"
	"kedge/internal/gitwrite"
	"kedge/internal/inputs"
	"kedge/internal/promote"
	"kedge/internal/render"
)

// changeFlags are what the commands that plan a commit share.
type changeFlags struct {
	app    *app
	repo   *repoFlags
	charts *chartFlags
	forge  *forgeFlags
	out    *output

	offline                  render.Target
	cluster                  string
	commit, push, pr, dryRun bool
}

// addChangeFlags is for a command that commits by default, or else only edits the files.
func (a *app) addChangeFlags(cmd *cobra.Command, commits bool) *changeFlags {
	f := &changeFlags{app: a, repo: addRepoFlags(cmd), charts: addChartFlags(cmd), forge: addForgeFlags(cmd), out: a.addOutputFlag(cmd, "text"), commit: commits}
	f.forge.askHelpers = true
	flags := cmd.Flags()
	if !commits {
		flags.BoolVar(&f.commit, "commit", false, "commit the change")
	}
	flags.BoolVar(&f.push, "push", false, "commit on top of the remote's branch, and push")
	flags.BoolVar(&f.pr, "pr", false, "open a pull request, or update the one that is open")
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would change, and change nothing")
	addCapabilityFlags(cmd, &f.offline)
	flags.StringVar(&f.cluster, "cluster", "", "`name` of the cluster that promote --from-context asks; a commit covers all clusters")
	return f
}

func (f *changeFlags) mode() gitwrite.Mode {
	switch {
	case f.pr:
		return gitwrite.Propose
	case f.push:
		return gitwrite.Push
	case f.commit:
		return gitwrite.Commit
	default:
		return gitwrite.Edit
	}
}

type planning func(ctx context.Context, planner *promote.Planner, repo environment.Repository) (*promote.Plan, error)

// run plans the change, writes it as far as the flags say, and prints the outcome.
func (f *changeFlags) run(ctx context.Context, planAt planning) error {
	charts, err := f.charts.store(f.repo.cacheDir())
	if err != nil {
		return err
	}
	f.charts.renders.Roomy = true
	planner := &promote.Planner{Inputs: &inputs.Resolver{Charts: charts, Masker: f.app.masker, Renderer: f.charts.pool()}, Offline: f.offline}
	defer planner.Inputs.Renderer.Close()
	source, err := f.repo.openSource(f.app, f.mode() == gitwrite.Edit)
	if err != nil {
		return err
	}
	options := source.Options()
	err = f.write(ctx, source, planner, planAt)
	if errors.Is(err, remote.ErrDenied) && !errors.Is(err, gitwrite.ErrRefused) {
		var found bool
		if options.Credentials, found = gitwrite.WithStoredCredential(ctx, options.URL, options.Credentials); found {
			if source, err = gitsource.Open(options); err == nil {
				err = f.write(ctx, source, planner, planAt)
			}
		}
	}
	return err
}

// write closes the source.
func (f *changeFlags) write(ctx context.Context, source *gitsource.Source, planner *promote.Planner, planAt planning) error {
	defer func() { _ = source.Close() }() // only read from
	writer := &gitwrite.Writer{Source: source, DryRun: f.dryRun, Forge: func(url string) (*forge.Client, error) { return f.forge.client(source, url) }}
	var plan *promote.Plan
	written, err := writer.Write(ctx, f.mode(), func(ctx context.Context, head *gitsource.Snapshot) (_ *gitwrite.Change, err error) {
		if plan, err = planAt(ctx, planner, environment.Repository{Snapshot: head, Root: f.repo.root(source)}); err != nil {
			return nil, err
		}
		return plan.Change, nil
	})
	if err != nil {
		return err
	}
	result := f.newResult(plan, written)
	if f.cluster != "" && plan.Change != nil {
		result.Warnings = append(result.Warnings, "the change is for every cluster of the environment, not "+f.cluster+" alone")
	}
	for _, warning := range result.Warnings {
		f.app.warn("%s", warning)
	}
	return f.out.printText(result, result.text())
}
