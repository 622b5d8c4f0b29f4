package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"kedge/internal/diff"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/inputs"
)

type diffCommand struct {
	app          *app
	repo         *repoFlags
	resolve      *resolverFlags
	kube         *kubeFlags
	out          *output
	options      diff.Options
	base, colour string
}

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [TARGET]",
		Short: "Show what a sync would change, with the risks first",
		Long: `Show what a sync would change, object by object and field by field, with the risks first.

Without --base it asks the cluster by dry run, and needs the sops keys. With --base it
compares with another commit, needs neither cluster nor key, and covers all environments
unless it is given a target. Uncommitted edits count.

Exits 0 if nothing would change, 1 if something would, and 2 on an error.`,
		Example: `  kedge diff prod
  kedge diff prod/web --base HEAD
  kedge diff --base origin/main -o markdown > comment.md`,
		Args: cobra.MaximumNArgs(1),
	}
	c := &diffCommand{app: a, repo: addRepoFlags(cmd), resolve: addOfflineResolverFlags(cmd), kube: addKubeFlags(cmd)}
	c.out = a.addOutputFlag(cmd, "text", "markdown")
	cmd.Flags().StringVar(&c.base, "base", "", "compare with this commit, branch or tag (`ref`), and not with a cluster")
	addCapabilityFlags(cmd, &c.options.Offline)
	addChoice(cmd, cmd.Flags(), &c.colour, "color", "", "when to colour the text", "auto", "always", "never")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case c.base == "" && cmd.Flags().Changed("base"): // an unset variable in CI must not lead to a cluster
			return usageError(cmd, errors.New("--base is empty"))
		case len(args) == 1:
			c.options.Target, err = environment.ParseTarget(args[0])
		case c.base == "":
			err = failure.New(failure.Config, "nothing to compare").WithHint("name a target to compare with the cluster, or a commit with --base")
		}
		if err != nil {
			return err
		}
		return c.run(cmd.Context())
	}
	return comparing(cmd)
}

func (c *diffCommand) run(ctx context.Context) error {
	c.resolve.offline, c.options.Cluster = c.base != "", c.resolve.cluster
	resolver, err := c.resolve.open(c.app, c.repo)
	if err != nil {
		return err
	}
	defer resolver.Renderer.Close()
	resolver.Renderer.Warm()
	source, head, err := c.repo.open(ctx, c.app, withEdits)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it was only read
	if c.base == "" {
		return c.print(c.compareWithCluster(ctx, resolver, head))
	}
	base, err := source.At(ctx, c.base)
	if err != nil {
		return err
	}
	if contained, err := head.Snapshot.Contains(base.Commit().Hash); err == nil && !contained {
		c.app.warn("%s has commits that this branch lacks, and they show as undone; merge or rebase to see only this branch's changes", c.base)
	}
	return c.print(diff.Commits(ctx, resolver, environment.Repository{Snapshot: base, Root: head.Root}, head, c.options))
}

func (c *diffCommand) compareWithCluster(ctx context.Context, resolver *inputs.Resolver, head environment.Repository) (*diff.Report, error) {
	env, err := environment.NewLoader().Load(head, c.options.Target.Environment, c.options.Cluster)
	if err != nil {
		return nil, err
	}
	client, err := c.kube.client()
	if err != nil {
		return nil, err
	}
	return diff.Cluster(ctx, client, resolver, env, c.options.Target.Release)
}

func (c *diffCommand) print(report *diff.Report, err error) error {
	if err != nil {
		return err
	}
	err = c.out.print(report, func(w io.Writer) (err error) {
		if c.out.format == "markdown" {
			_, err = io.WriteString(w, report.Markdown())
		} else {
			_, err = io.WriteString(w, report.Text(c.colour == "always" || c.colour == "auto" && c.app.stdout.isTerminal() && os.Getenv("NO_COLOR") == ""))
		}
		return err
	})
	for _, release := range report.Releases {
		if release.Err() != nil {
			c.app.printError(release.Target(), release.Err())
		}
	}
	switch {
	case err != nil:
		return err
	case report.Failed():
		return errReported
	case report.Different():
		return errDifferent
	}
	return nil
}
