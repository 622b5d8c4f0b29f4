package cli

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/importer"
	"kedge/internal/scaffold"
)

type importCommand struct {
	app     *app
	folder  *repoFlags
	kube    *kubeFlags
	out     *output
	options importer.Options
	dryRun  bool
}

type importResult struct {
	Releases []importer.Outcome `json:"releases"`
	Files    []string           `json:"files"`
}

func newImportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import ENV [RELEASE...]",
		Short: "Write folders for the Helm releases that run in a cluster",
		Long: `Write a folder in ENV for each Helm release that runs in the cluster, or
for those named as NAME or NAMESPACE/NAME. Flux's HelmReleases supply the chart's
repository and settings. It changes nothing in the cluster, overwrites no file
and commits nothing.

Likely secrets go into secrets.yaml, encrypted for the age recipients of
--sops-age, else of .sops.yaml, else of your own age key. With none, they are
left out. What is left to do is printed, and noted in release.yaml.`,
		Example: `  kedge import prod --dry-run
  kedge import prod --namespace shop --sops-age age1…
  kedge import prod shop/web --chart-repo podinfo=https://stefanprodan.github.io/podinfo`,
		Args: cobra.MinimumNArgs(1),
	}
	c := &importCommand{app: a, folder: addFolderFlags(cmd), kube: addKubeFlags(cmd), out: a.addOutputFlag(cmd, "text")}
	flags := cmd.Flags()
	flags.StringSliceVarP(&c.options.Namespaces, "namespace", "n", nil, "import only from these `namespaces` (default: all)")
	flags.StringToStringVar(&c.options.ChartRepos, "chart-repo", nil, "the repository of a chart, as `CHART=URL`; can be repeated")
	flags.StringSliceVar(&c.options.Recipients, "sops-age", nil, "age `recipients` to encrypt likely secrets for")
	flags.BoolVar(&c.dryRun, "dry-run", false, "say what would be written, and write nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := environment.ParseTarget(args[0])
		if err != nil {
			return err
		}
		for chart, repo := range c.options.ChartRepos {
			if address, err := url.Parse(repo); err != nil || address.Host == "" {
				return usageError(cmd, fmt.Errorf("--chart-repo %s needs an https:// or oci:// URL", chart))
			}
		}
		c.options.Environment, c.options.Releases = target.Environment, args[1:]
		if target.Release != "" {
			c.options.Releases = append(c.options.Releases, target.Release)
		}
		return c.run(cmd.Context())
	}
	return cmd
}

func (c *importCommand) run(ctx context.Context) error {
	if err := c.connect(); err != nil {
		return err
	}
	return c.folder.withWorkTree(ctx, c.app, func(repository environment.Repository, workTree string) error {
		c.options.Repository = repository
		outcomes, files, err := importer.Plan(ctx, c.options)
		if err != nil {
			return err
		}
		if len(outcomes) == 0 {
			return failure.New(failure.API, "found no Helm release").WithHint("check --context and --namespace; helm list --all-namespaces shows what there is")
		}
		if !c.dryRun {
			if err := scaffold.Save(workTree, files); err != nil {
				return err
			}
		}
		result := importResult{outcomes, append([]string{}, slices.Sorted(maps.Keys(files))...)}
		return c.out.printText(result, c.describe(result))
	})
}

func (c *importCommand) connect() error {
	keyring, err := (&keyFlags{}).keyring()
	if err != nil {
		return err
	}
	c.options.OwnRecipients = keyring.Recipients()
	c.options.Cluster, err = c.kube.client()
	return err
}

func (c *importCommand) describe(result importResult) string {
	var text strings.Builder
	for _, r := range result.Releases {
		if r.Skipped != "" {
			fmt.Fprintf(&text, "%s: skipped: %s\n", r.Key, r.Skipped)
			continue
		}
		fmt.Fprintf(&text, "%s: %s %s -> %s/%s\n", r.Key, r.Chart, r.Version, c.options.Environment, r.Folder)
		if len(r.Secrets) > 0 {
			fmt.Fprintf(&text, "  secret: %s\n", strings.Join(r.Secrets, ", "))
		}
		for _, note := range r.Notes {
			fmt.Fprintf(&text, "  note:   %s\n", note)
		}
		for _, todo := range r.ToDo {
			fmt.Fprintf(&text, "  to do:  %s\n", todo)
		}
	}
	switch {
	case c.dryRun:
		fmt.Fprintf(&text, "\nWould write %d files.\n", len(result.Files))
	case len(result.Files) > 0:
		fmt.Fprintf(&text, "\nWrote %d files. Read the values for secrets that weren't recognised, and run kedge diff %s before you commit.\n",
			len(result.Files), c.options.Environment)
	}
	return text.String()
}
