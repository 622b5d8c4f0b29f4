package cli

import (
	"cmp"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/scaffold"
)

func newAddCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add ENV/RELEASE",
		Short: "Create the folder of a new release",
		Long: `Write a release's folder, and commit nothing. Paths start at the folder
that holds environments/. Without --chart or --manifests the release uses
charts/RELEASE, which is created if it is missing.`,
		Example: `  kedge add dev/web
  kedge add dev/api --chart charts/service --depends-on db
  kedge add dev/podinfo --chart podinfo --chart-repo https://stefanprodan.github.io/podinfo --version 6.7.1
  kedge add dev/db --chart oci://registry.example.com/charts/postgresql --version 16.2.0
  kedge add dev/policies --manifests manifests/policies`,
		Args: cobra.ExactArgs(1),
	}
	folder, out := addFolderFlags(cmd), a.addOutputFlag(cmd, "text")
	var release scaffold.Release
	flags := cmd.Flags()
	chart := flags.String("chart", "", "the chart's folder, its name in --chart-repo, or its oci:// address")
	flags.StringVar(&release.Chart.Repo, "chart-repo", "", "`URL` of the chart's repository or registry")
	flags.StringVar(&release.Chart.Version, "version", "", "exact version of a fetched chart")
	flags.StringVar(&release.Chart.Digest, "digest", "", "sha256 digest that a fetched chart must have")
	flags.StringVar(&release.Manifests, "manifests", "", "`folder` of plain YAML or a kustomization, in place of a chart")
	flags.StringVar(&release.Name, "name", "", "Helm's release name (default: RELEASE)")
	flags.StringVarP(&release.Namespace, "namespace", "n", "", "namespace (default: the environment's)")
	flags.StringSliceVar(&release.DependsOn, "depends-on", nil, "`releases` that must be deployed first")
	cmd.MarkFlagsMutuallyExclusive("chart", "manifests")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := parseReleaseTarget(args[0])
		if err != nil {
			return err
		}
		setSource(&release, *chart)
		return folder.withWorkTree(cmd.Context(), a, func(repository environment.Repository, workTree string) error {
			files, err := scaffold.Add(repository, target, release)
			if err != nil {
				return err
			}
			return saveScaffold(out, workTree, files, "kedge check "+target.String())
		})
	}
	return cmd
}

// setSource reads --chart, and writes paths as release.yaml takes them.
func setSource(release *scaffold.Release, chart string) {
	fromRoot := func(name string) string { return "/" + strings.TrimPrefix(path.Clean(name), "/") }
	switch {
	case release.Manifests != "":
		release.Manifests = fromRoot(release.Manifests)
	case release.Chart.Repo != "":
		release.Chart.Name = chart
	case strings.HasPrefix(chart, "oci://"):
		chart, digest, _ := strings.Cut(chart, "@")
		slash := strings.LastIndex(chart, "/")
		name, tag, _ := strings.Cut(chart[slash+1:], ":")
		release.Chart = scaffold.Chart{Repo: chart[:slash], Name: name, Version: cmp.Or(release.Chart.Version, tag), Digest: cmp.Or(release.Chart.Digest, digest)}
	case chart != "":
		release.Chart.Path = fromRoot(chart)
	}
}
